#include "clients/cpp/connection.h"

#include <grpcpp/create_channel.h>

#include <algorithm>
#include <future>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

namespace bireme::client {
namespace {

using std::chrono::milliseconds;

constexpr size_t kMaxMessageBytes = size_t{4} << 20;
constexpr milliseconds kFirstPause(10);
constexpr milliseconds kLongestPause(1000);

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // Or http_proxy diverts even 127.0.0.1.
  // After a failure, calls fail at once until the next attempt to connect: keep that short.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

// Between half and all of `pause`, so that refused callers do not come back together.
milliseconds Jitter(milliseconds pause) {
  std::random_device random;
  return milliseconds(std::uniform_int_distribution(pause.count() / 2, pause.count())(random));
}

Result<std::string> ToResult(v1::Outcome& outcome) {
  if (outcome.has_output()) return std::move(*outcome.mutable_output());
  return Error{.code = static_cast<ErrorCode>(outcome.error().code()),
               .message = outcome.error().message()};
}

// Fills `results` from the reply, or returns why it cannot.
std::optional<Error> Unpack(Result<v1::BatchResponse> reply,
                            std::span<Result<std::string>> results) {
  if (!reply.ok()) return reply.error();
  v1::BatchResponse response = *std::move(reply);
  if (std::cmp_not_equal(response.outcomes_size(), results.size())) {
    return Error{.code = ErrorCode::kInternal, .message = "the server did not answer every item"};
  }
  std::ranges::transform(*response.mutable_outcomes(), results.begin(), ToResult);
  return std::nullopt;
}

}  // namespace

Connection::Connection(std::string address, const Options& options)
    : address_(std::move(address)),
      options_(options),
      stub_(v1::Rsa::NewStub(OpenChannel(address_))) {
  options_.batch_size = std::clamp<size_t>(options.batch_size, 1, Options::kMaxBatchSize);
  options_.calls_in_flight = std::max<size_t>(options.calls_in_flight, 1);
}

Client::Results Connection::InBatches(size_t count, const Send& send) const {
  Client::Results results(count, Error{.code = ErrorCode::kInternal});
  std::mutex mutex;
  size_t next = 0;
  std::optional<Error> failure;
  const auto send_batches = [&] {
    std::unique_lock lock(mutex);
    while (next < count && !failure) {
      const size_t first = next;
      const auto part =
          std::span(results).subspan(first, std::min(options_.batch_size, count - first));
      next += part.size();
      lock.unlock();
      const std::optional<Error> error = Unpack(send(first, part.size()), part);
      if (error) std::ranges::fill(part, *error);
      lock.lock();
      if (!failure) failure = error;
    }
  };

  std::vector<std::future<void>> others;
  for (size_t i = 1; i < options_.calls_in_flight && i * options_.batch_size < count; ++i) {
    others.push_back(std::async(std::launch::async, send_batches));
  }
  send_batches();
  for (std::future<void>& other : others) other.get();
  if (failure) std::ranges::fill(std::span(results).subspan(next), *failure);
  return results;
}

std::optional<Error> Connection::Repeat(
    const google::protobuf::Message& request, milliseconds timeout,
    const std::function<grpc::Status(grpc::ClientContext&)>& attempt) const {
  // The server's refusal would look like overload.
  if (request.ByteSizeLong() > kMaxMessageBytes) {
    return Error{.code = ErrorCode::kInvalidArgument,
                 .message = "the request is over 4 MiB; shorten its label or its key's name"};
  }
  const auto deadline =
      std::chrono::system_clock::now() + std::min<milliseconds>(timeout, std::chrono::years(1));
  for (milliseconds pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    grpc::ClientContext context;
    context.set_deadline(deadline);
    const grpc::Status status = attempt(context);
    if (status.ok()) return std::nullopt;
    if (status.error_code() != grpc::RESOURCE_EXHAUSTED ||
        std::chrono::system_clock::now() + pause >= deadline) {
      return Explain(status);
    }
    std::this_thread::sleep_for(Jitter(pause));
  }
}

Error Connection::Explain(const grpc::Status& status) const {
  std::string message = status.error_message();
  if (status.error_code() == grpc::UNAVAILABLE) {
    message = "the server at " + address_ + " is unavailable (" + message +
              "); check the address, or start it with `bireme serve`";
  } else if (status.error_code() == grpc::DEADLINE_EXCEEDED) {
    message = "the server at " + address_ + " did not answer in time; it may be overloaded";
  } else if (status.error_code() == grpc::UNIMPLEMENTED) {
    message = "the server at " + address_ + " does not offer this call; check that it is bireme";
  }
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): only the common codes have names.
  return {.code = static_cast<ErrorCode>(status.error_code()), .message = message};
}

}  // namespace bireme::client
