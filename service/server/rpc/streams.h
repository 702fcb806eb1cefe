// Serves streams, on which each request gets one reply, in order. The caller is authenticated anew
// for each request, and a stream whose caller is no longer known ends.
#pragma once

#include <grpcpp/support/server_callback.h>

#include <memory>
#include <mutex>
#include <unordered_map>

#include "service/server/rpc/exchange.h"

namespace bireme {

using StreamReactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

// Owns the open streams. Thread-safe.
class Streams {
 public:
  // Makes the reply to a request that was refused as a whole.
  using Refuse = grpc::ByteBuffer (*)(const Status&);

  Streams(Admission& slots, const Capacity& capacity) : slots_(slots), capacity_(capacity) {}

  StreamReactor* Open(const Route& route, Refuse refuse,
                      const grpc::CallbackServerContext& context);

  // Has every stream answer what it has read, and then end as UNAVAILABLE. Requires: the slots
  // are closed, so that no new stream stays open.
  void StopAll();

 private:
  class Stream;

  Admission& slots_;
  const Capacity& capacity_;
  std::mutex mutex_;
  std::unordered_map<const Stream*, std::shared_ptr<Stream>> open_;
};

}  // namespace bireme
