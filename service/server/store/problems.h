// What a server could not take from its files.
#pragma once

#include <vector>

#include "kernels/core/status.h"

namespace bireme {

struct Problems {
  size_t size() const { return serious.size() + minor.size(); }

  std::vector<Status> serious;  // A server does not start with any of these.
  std::vector<Status> minor;
};

}  // namespace bireme
