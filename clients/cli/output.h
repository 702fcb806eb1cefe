// Where a command's result goes.
#pragma once

#include <string_view>

#include "clients/cli/commands.h"

namespace bireme::cli {

// To standard output.
Status Print(std::string_view text);

// Fails if --out names one of the command's own inputs, which writing would destroy.
Status CheckOutputIsNoInput(const OperationOptions& options);

}  // namespace bireme::cli
