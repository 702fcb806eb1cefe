#include "lab/common/paper.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "service/base/file.h"

namespace bireme::lab {

Option Option::Flag(std::string name, std::string help) {
  return {.kind = Kind::kFlag, .name = std::move(name), .help = std::move(help)};
}

Option Option::Number(std::string name, std::string help, size_t otherwise, size_t low,
                      size_t high) {
  return {.kind = Kind::kNumber,
          .name = std::move(name),
          .help = std::move(help),
          .otherwise = Concat(otherwise),
          .low = low,
          .high = high};
}

Option Option::OneOf(std::string name, std::string help, std::vector<std::string> choices) {
  Option option = Text(std::move(name), std::move(help), choices.front());
  option.choices = std::move(choices);
  return option;
}

Option Option::Text(std::string name, std::string help, std::string otherwise) {
  return {.kind = Kind::kText,
          .name = std::move(name),
          .help = std::move(help),
          .otherwise = std::move(otherwise)};
}

Option Option::Required(std::string name, std::string help) {
  Option option = Text(std::move(name), std::move(help));
  option.required = true;
  return option;
}

Status Arguments::CheckOneStandardInput(std::initializer_list<const char*> files) const {
  const auto reads_it = [this](const char* name) {
    return values.contains(name) && Text(name) == "-";
  };
  if (std::ranges::count_if(files, reads_it) <= 1) return {};
  return InvalidArgumentError("only one file can be standard input; name the others");
}

Status Print(std::string_view text) { return WriteFile("-", AsBytes(text), 0, IfExists::kReplace); }

void Warn(std::string_view text) {
  std::fputs(Concat("bireme: warning: ", text, "\n").c_str(), stderr);
}

}  // namespace bireme::lab
