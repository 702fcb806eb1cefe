// Takes the place, in `bireme`, of all that needs gRPC. See LoadGrpc.
#include <cstdlib>

#include "clients/cli/commands.h"
#include "clients/cli/execute.h"
#include "clients/cli/served.h"

namespace bireme::cli {

Status LoadGrpc(char** argv) { return Execute("bireme-remote", argv); }

// Each comes after LoadGrpc, which does not return here unless it fails.
std::unique_ptr<KeyHolder> OpenServedKey(const ServerOptions& /*server*/,
                                         const std::string& /*name*/) {
  std::abort();
}
Status Jwks(const JwksOptions& /*options*/) { std::abort(); }
Status Bench(const BenchOptions& /*options*/) { std::abort(); }
Status ShowStatus(const StatusOptions& /*options*/) { std::abort(); }

}  // namespace bireme::cli
