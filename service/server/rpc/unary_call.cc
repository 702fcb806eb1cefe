#include "service/server/rpc/unary_call.h"

#include "service/server/rpc/credentials.h"

namespace bireme {
namespace {

// What gRPC holds for a call.
constexpr size_t kCallBytes = size_t{16} << 10;

class UnaryCall final : public grpc::ServerUnaryReactor {
 public:
  UnaryCall(const Route& route, const grpc::CallbackServerContext& context,
            grpc::ByteBuffer& request, grpc::ByteBuffer& reply)
      : peer_(PeerOf(context, route.backend.connections)), exchange_(route, peer_) {
    if (const Status accepted = exchange_.Accept(request, kCallBytes); !accepted.ok()) {
      Finish(ToGrpc(accepted));
      return;
    }
    exchange_.Start(context, [this, &reply](Result<grpc::ByteBuffer> result) {
      if (result.ok()) reply.Swap(&*result);
      Finish(ToGrpc(result.status()));
    });
  }

  // Also called when the deadline passes. The call lives on until Finish.
  void OnCancel() override { exchange_.Cancel(); }
  void OnDone() override { delete this; }

 private:
  const Peer peer_;
  Exchange exchange_;
};

}  // namespace

grpc::ServerUnaryReactor* ServeUnary(const Route& route, const grpc::CallbackServerContext& context,
                                     const grpc::ByteBuffer& request, grpc::ByteBuffer& reply) {
  // gRPC would keep the request until the call is over, even a refused one.
  return new UnaryCall(route, context, const_cast<grpc::ByteBuffer&>(request), reply);
}

}  // namespace bireme
