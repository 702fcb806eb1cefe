#include "clients/cli/commands.h"
#include "clients/cli/output.h"
#include "kernels/core/power.h"
#include "service/base/file.h"

namespace bireme::cli {

Status Decrypt(const OperationOptions& options) {
  BIREME_RETURN_IF_ERROR(CheckOutput(options));
  BIREME_ASSIGN_OR_RETURN(const auto holder, OpenKey(options.key));
  // One byte past the longest ciphertext is enough to have a longer file refused.
  BIREME_ASSIGN_OR_RETURN(const SecretBytes ciphertext,
                          ReadStart(options.input, kMaxModulusBits / 8 + 1));
  BIREME_ASSIGN_OR_RETURN(const auto plaintext, holder->Perform(options.scheme, ciphertext));
  return WriteOutput(options, plaintext, Secrecy::kSecret);
}

}  // namespace bireme::cli
