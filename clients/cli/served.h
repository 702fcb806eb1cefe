// Keys on a server, through the client library.
#pragma once

#include "clients/cli/key_holder.h"
#include "clients/cpp/result.h"

namespace bireme::cli {

std::unique_ptr<KeyHolder> OpenServedKey(const std::string& server, const std::string& name);

template <class T>
Result<T> FromClient(client::Result<T> result) {
  if (result.ok()) return *std::move(result);
  return Status(static_cast<Code>(result.error().code), result.error().message);
}

}  // namespace bireme::cli
