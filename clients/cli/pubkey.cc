#include "clients/cli/commands.h"
#include "clients/cli/output.h"

namespace bireme::cli {

Status Pubkey(const PubkeyOptions& options) {
  BIREME_ASSIGN_OR_RETURN(const auto holder, OpenKey(options.key));
  BIREME_ASSIGN_OR_RETURN(const PublicKey key, holder->GetPublicKey());
  return Print(key.Format(options.format));
}

}  // namespace bireme::cli
