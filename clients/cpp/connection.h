// Calls to one server: deadlines, repeats, and the splitting of batches. Private to the client.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "bireme/v1/bireme.grpc.pb.h"
#include "clients/cpp/client.h"

namespace bireme::client {

class Connection {
 public:
  using Stub = v1::Rsa::Stub;
  template <class Request, class Reply>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Reply*);

  Connection(std::string address, const Options& options);

  template <class Request, class Reply>
  Result<Reply> Call(Method<Request, Reply> method, const Request& request) const {
    constexpr bool kBatch = std::is_same_v<Reply, v1::BatchResponse>;
    Reply reply;
    const std::optional<Error> error = Repeat(
        request, kBatch ? options_.batch_timeout : options_.timeout,
        [&](grpc::ClientContext& context) { return (*stub_.*method)(&context, request, &reply); });
    if (error) return *error;
    return reply;
  }

  // Calls `send` for consecutive ranges of `count` items, several at a time, and joins the
  // outcomes.
  using Send = std::function<Result<v1::BatchResponse>(size_t first, size_t count)>;
  Client::Results InBatches(size_t count, const Send& send) const;

 private:
  // Tries again, with growing pauses, for as long as the server is overloaded.
  std::optional<Error> Repeat(
      const google::protobuf::Message& request, std::chrono::milliseconds timeout,
      const std::function<grpc::Status(grpc::ClientContext&)>& attempt) const;
  Error Explain(const grpc::Status& status) const;

  std::string address_;
  Options options_;
  std::unique_ptr<Stub> stub_;
};

}  // namespace bireme::client
