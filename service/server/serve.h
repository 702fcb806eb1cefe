// `bireme serve`, from its options to its stop.
#pragma once

#include <string>

#include "kernels/offload/options.h"
#include "service/server/load_keys.h"
#include "service/server/server.h"

namespace bireme {

struct ServeOptions {
  KeySources keys;
  std::string listen = "127.0.0.1:7443";
  std::string engine = "auto";
  GpuOptions gpu;
  Weak weak = Weak::kRefuse;
  Batcher::Options batcher;
};

// Serves until SIGTERM or SIGINT.
Status Serve(const ServeOptions& options);

}  // namespace bireme
