#include <cstdio>
#include <filesystem>

#include "clients/cli/commands.h"
#include "clients/cli/output.h"
#include "service/base/place_file.h"
#include "service/keys/generate.h"
#include "service/keys/passphrase.h"

namespace bireme::cli {

Status Keygen(const KeygenOptions& options) {
  // The exclusive write below is what protects the file; this only saves the wait.
  if (std::error_code unknown; std::filesystem::exists(options.out, unknown)) {
    return AlreadyExistsError(
        options.out, " already exists, and a key is never overwritten; choose another --out");
  }
  // Or someone might type a passphrase in vain.
  const KeyShape shape = options.shape.WithDefaults();
  BIREME_RETURN_IF_ERROR(shape.CheckNew(options.weak));
  std::optional<SecretBytes> passphrase;
  if (options.encrypt || options.password_file) {
    BIREME_ASSIGN_OR_RETURN(passphrase, NewPassphrase(options.password_file, options.out));
  }
  BIREME_ASSIGN_OR_RETURN(const SecretBytes pem, GenerateKeyPem(shape, options.weak, passphrase));
  BIREME_RETURN_IF_ERROR(options.out == "-" ? Print(AsText(pem))
                                            : PlaceFile(options.out, pem, 0600, IfExists::kRefuse));
  if (const std::string reason = shape.ResearchReason(); !reason.empty()) {
    Warn(Concat(options.out, ": ", reason));
  }
  if (shape.variant == Variant::kBatch) {
    std::fprintf(stderr, "exponents %s\n", ListOf(shape.exponents).c_str());
  }
  return {};
}

}  // namespace bireme::cli
