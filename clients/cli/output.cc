#include "clients/cli/output.h"

#include <filesystem>

#include "service/base/file.h"

namespace bireme::cli {

Status Print(std::string_view text) { return WriteFile("-", AsBytes(text), 0, IfExists::kReplace); }

Status CheckOutputIsNoInput(const OperationOptions& options) {
  std::error_code absent;
  if (options.out == "-" || !std::filesystem::is_regular_file(options.out, absent)) return {};
  for (const auto& input :
       {std::optional(options.input), options.key.file, options.key.password_file}) {
    if (input && std::filesystem::equivalent(*input, options.out, absent)) {
      return InvalidArgumentError("--out would overwrite ", *input,
                                  ", which this command reads; choose another file");
    }
  }
  return {};
}

}  // namespace bireme::cli
