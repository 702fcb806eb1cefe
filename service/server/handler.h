// What the server does with a request, whichever API it came through.
#pragma once

#include <span>
#include <string_view>

#include "service/batcher/batcher.h"
#include "service/server/key_store.h"

namespace bireme {

// Thread-safe.
class Handler {
 public:
  struct Item {
    std::string_view key;  // Empty for the request's own.
    ByteView input;
  };

  Handler(const KeyStore& keys, Weak weak, const Batcher::Options& options);

  const KeyStore& keys() const { return keys_; }

  // Gives `request` one operation per item, and has them performed. Calls request.done exactly
  // once, perhaps before it returns. The scheme, the inputs and the request must live until then.
  void Start(std::string_view key, const Scheme& scheme, std::span<const Item> items,
             Request& request);

 private:
  Result<const PreparedKey*> Authorize(std::string_view name, const Scheme& scheme) const;
  // Returns whether any operation is left to perform.
  Result<bool> Plan(std::string_view key, const Scheme& scheme, std::span<const Item> items,
                    Request& request) const;

  const KeyStore& keys_;
  const Weak weak_;
  Batcher batcher_;
};

}  // namespace bireme
