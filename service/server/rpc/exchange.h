// One request message and its reply, on a unary call or on a stream.
#pragma once

#include <google/protobuf/message.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>

#include <functional>
#include <memory>
#include <tuple>

#include "service/server/handler.h"
#include "service/server/rpc/admission.h"
#include "service/server/rpc/connections.h"

namespace bireme {

// What the methods of an API share.
struct Backend {
  Handler& handler;
  const Connections& connections;
  Admission& memory;
  Metrics& metrics;
  Code overload = Code::kResourceExhausted;  // What its callers get in place of that code.
};

// One method of an API, and how its messages are translated.
struct Route {
  using Message = google::protobuf::Message;

  const Backend& backend;
  std::string_view name;
  const Message& prototype;
  // Empty if the method performs no operation.
  std::function<Result<PlainRequest>(Call&, const Message&)> read;
  std::function<Result<grpc::ByteBuffer>(Call&, const Message&)> write;
};

// Holds its share of the server's memory for as long as it lives. However it ends, it is
// counted and audited once.
class Exchange {
 public:
  using Done = std::function<void(Result<grpc::ByteBuffer>)>;

  // Both must outlive the exchange.
  Exchange(const Route& route, const Peer& peer)
      : route_(route), call_{.name = route.name, .peer = peer} {}

  // Authenticates the caller, admits the message at its own cost and `overhead_bytes`, and parses
  // it. If that fails, the exchange has ended. Either way `bytes` is emptied.
  Status Accept(grpc::ByteBuffer& bytes, size_t overhead_bytes);
  size_t items() const { return call_.item_count; }

  // Calls `done` exactly once, on any thread and perhaps before it returns; `done` may destroy the
  // exchange. Requires: Accept passed.
  void Start(const grpc::ServerContextBase& context, Done done);

  // Ends it in place of Start.
  void Drop(const Status& reason) { std::ignore = End(reason); }

  // Drops the work that has not begun. Any thread may call it at any time.
  void Cancel() { call_.request.cancelled = true; }

 private:
  Status Admit(const grpc::ByteBuffer& bytes, size_t overhead_bytes);
  Result<grpc::ByteBuffer> LookUp();
  Result<grpc::ByteBuffer> End(Result<grpc::ByteBuffer> reply);

  const Route& route_;
  Admission::Ticket ticket_;
  Admission::Ticket reply_ticket_;  // A look-up's, whose reply's size is not known beforehand.
  std::unique_ptr<Route::Message> message_;
  Call call_;
};

grpc::Status ToGrpc(const Status& status);

}  // namespace bireme
