#include "clients/cli/commands.h"
#include "clients/cli/output.h"
#include "service/base/file.h"

namespace bireme::cli {
namespace {

Result<SecretBytes> DigestToSign(const OperationOptions& options) {
  if (options.digest) return SecretBytes(options.digest->begin(), options.digest->end());
  Hasher hasher(options.scheme.hash);
  BIREME_RETURN_IF_ERROR(ReadInPieces(options.input, [&hasher](ByteView piece) {
    hasher.Add(piece);
    return true;
  }));
  return hasher.Finish();
}

}  // namespace

Status Sign(const OperationOptions& options) {
  BIREME_RETURN_IF_ERROR(CheckOutput(options));
  BIREME_ASSIGN_OR_RETURN(const auto holder, OpenKey(options.key));
  BIREME_ASSIGN_OR_RETURN(const SecretBytes digest, DigestToSign(options));
  BIREME_ASSIGN_OR_RETURN(const auto signature, holder->Perform(options.scheme, digest));
  return WriteOutput(options, signature, Secrecy::kPublic);
}

}  // namespace bireme::cli
