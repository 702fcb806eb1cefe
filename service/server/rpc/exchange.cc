#include "service/server/rpc/exchange.h"

#include <algorithm>
#include <utility>

#include "service/server/limits.h"
#include "service/server/rpc/wire.h"

namespace bireme {
namespace {

// An item's operation and its parsed and reply messages, less their contents.
constexpr size_t kItemOverheadBytes = 384;

Time DeadlineOf(const grpc::ServerContextBase& context) {
  const auto left = context.deadline() - std::chrono::system_clock::now();
  return left > std::chrono::years(1) ? Time::max() : std::chrono::steady_clock::now() + left;
}

}  // namespace

Status Exchange::Accept(grpc::ByteBuffer& bytes, size_t overhead_bytes) {
  const Status admitted = Admit(bytes, overhead_bytes);
  bytes.Clear();
  return admitted.ok() ? admitted : End(admitted).status();
}

Status Exchange::Admit(const grpc::ByteBuffer& bytes, size_t overhead_bytes) {
  BIREME_RETURN_IF_ERROR(route_.backend.handler.Begin(call_));
  // gRPC delivers a call that ended before its message came. That is not an empty message.
  if (!bytes.Valid()) return CancelledError("the call ended before its request had arrived");
  BIREME_ASSIGN_OR_RETURN(call_.item_count, CountItems(bytes, *route_.prototype.GetDescriptor()));
  // The message and each outcome exist twice: as objects, and serialised.
  const size_t outcome_bytes = std::max(kMaxErrorBytes, call_.snapshot->keys->max_bytes());
  const size_t cost = overhead_bytes + 2 * bytes.Length() +
                      (call_.item_count + 1) * (kItemOverheadBytes + 2 * outcome_bytes);
  BIREME_ASSIGN_OR_RETURN(ticket_, route_.backend.memory.Admit(call_.request.holder, cost));
  message_.reset(route_.prototype.New());
  return Parse(bytes, *message_);
}

void Exchange::Start(const grpc::ServerContextBase& context, Done done) {
  if (!route_.read) {
    done(End(LookUp()));
    return;
  }
  Result<PlainRequest> read = route_.read(call_, *message_);
  if (!read.ok()) {
    done(End(read.status()));
    return;
  }
  call_.plain = *std::move(read);
  call_.request.deadline = DeadlineOf(context);
  route_.backend.handler.Perform(call_, [this, done = std::move(done)](const Status& status) {
    done(End(status.ok() ? route_.write(call_, *message_) : status));
  });
}

Result<grpc::ByteBuffer> Exchange::LookUp() {
  BIREME_ASSIGN_OR_RETURN(grpc::ByteBuffer reply, route_.write(call_, *message_));
  BIREME_ASSIGN_OR_RETURN(reply_ticket_,
                          route_.backend.memory.Admit(call_.request.holder, reply.Length() + 1));
  return reply;
}

Result<grpc::ByteBuffer> Exchange::End(Result<grpc::ByteBuffer> reply) {
  const Status outcome = route_.backend.handler.End(call_, reply.status());
  // A reply that is never read must not keep removed keys alive.
  call_.request.operations.clear();
  call_.snapshot.reset();
  if (outcome.code() == Code::kResourceExhausted) {
    return Status(route_.backend.overload, outcome.message());
  }
  if (!outcome.ok()) return outcome;
  return reply;
}

grpc::Status ToGrpc(const Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), status.message()};
}

}  // namespace bireme
