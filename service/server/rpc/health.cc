#include "service/server/rpc/health.h"

#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "grpc/health/v1/health.grpc.pb.h"
#include "service/server/limits.h"
#include "service/server/rpc/connection_number.h"
#include "service/server/rpc/wire.h"

namespace bireme {
namespace {

namespace health = grpc::health::v1;
using Context = grpc::CallbackServerContext;
using grpc::ByteBuffer;
using Reply = health::HealthCheckResponse;
using HealthService = health::Health::WithRawCallbackMethod_Check<
    health::Health::WithRawCallbackMethod_Watch<health::Health::Service>>;

ByteBuffer Saying(Reply::ServingStatus status) {
  Reply reply;
  reply.set_status(status);
  return Serialize(reply);
}

// Sends the newest state whenever the last write is done. gRPC may react on the calling thread, so
// it is called without the lock.
class Watcher final : public grpc::ServerWriteReactor<ByteBuffer> {
 public:
  explicit Watcher(std::function<void(Watcher*)> done) : done_(std::move(done)) {}

  void Tell(Reply::ServingStatus status) {
    std::unique_lock lock(mutex_);
    news_ = status;
    Advance(std::move(lock));
  }

  void End(grpc::Status status) {
    std::unique_lock lock(mutex_);
    end_ = std::move(status);
    Advance(std::move(lock));
  }

 private:
  void OnWriteDone(bool ok) override {
    std::unique_lock lock(mutex_);
    busy_ = false;
    if (!ok) end_ = grpc::Status::CANCELLED;
    Advance(std::move(lock));
  }
  void OnCancel() override { End(grpc::Status::CANCELLED); }
  void OnDone() override { std::exchange(done_, nullptr)(this); }

  void Advance(std::unique_lock<std::mutex> lock) {
    if (busy_ || (!end_ && !news_)) return;
    busy_ = true;
    if (const std::optional<grpc::Status> end = end_) {
      lock.unlock();
      Finish(*end);
    } else if (const auto news = std::exchange(news_, std::nullopt)) {
      reply_ = Saying(*news);
      lock.unlock();
      StartWrite(&reply_);
    }
  }

  std::function<void(Watcher*)> done_;
  std::mutex mutex_;
  std::optional<Reply::ServingStatus> news_;
  std::optional<grpc::Status> end_;
  ByteBuffer reply_;
  bool busy_ = false;  // With a write, or for good once it has finished.
};

// gRPC's raw methods hide the typed ones of the same names.
#pragma GCC diagnostic ignored "-Woverloaded-virtual"

class HealthApi final : public Health, public HealthService {
 public:
  explicit HealthApi(std::set<std::string> services) : services_(std::move(services)) {}

  grpc::Service& service() override { return *this; }

  void SetServing(bool serving) override {
    const std::scoped_lock news_lock(news_mutex_);
    const Reply::ServingStatus status = serving ? Reply::SERVING : Reply::NOT_SERVING;
    if (status_.exchange(status) == status) return;
    std::unique_lock lock(mutex_);
    const Watches watches = watches_;
    lock.unlock();
    for (const auto& [connection, watch] : watches) {
      if (watch.of_known_service) watch.watcher->Tell(status);
    }
  }

 private:
  struct Watching {
    std::shared_ptr<Watcher> watcher;
    bool of_known_service;
  };
  using Watches = std::multimap<uint64_t, Watching>;  // By connection.

  // Empties the request, which gRPC would keep until the call is over.
  bool AsksOfKnownService(const ByteBuffer& bytes) const {
    constexpr size_t kLongestRequest = 256;
    health::HealthCheckRequest request;
    const bool parsed = bytes.Length() <= kLongestRequest && Parse(bytes, request).ok();
    const_cast<ByteBuffer&>(bytes).Clear();
    return parsed && (request.service().empty() || services_.contains(request.service()));
  }

  grpc::ServerUnaryReactor* Check(Context* context, const ByteBuffer* request,
                                  ByteBuffer* reply) override {
    *reply = Saying(status_);
    grpc::ServerUnaryReactor* const reactor = context->DefaultReactor();
    reactor->Finish(AsksOfKnownService(*request)
                        ? grpc::Status::OK
                        : grpc::Status(grpc::NOT_FOUND, "no such service"));
    return reactor;
  }

  grpc::ServerWriteReactor<ByteBuffer>* Watch(Context* context,
                                              const ByteBuffer* request) override {
    const bool known = AsksOfKnownService(*request);
    const uint64_t connection = ConnectionNumberOf(context->peer());
    const auto watcher =
        std::make_shared<Watcher>([this, connection](Watcher* done) { Forget(connection, done); });

    const std::scoped_lock news_lock(news_mutex_);
    std::unique_lock lock(mutex_);
    const bool has_room = watches_.count(connection) < kMaxWatchesPerConnection;
    watches_.emplace(connection, Watching{.watcher = watcher, .of_known_service = known});
    lock.unlock();
    if (has_room) {
      watcher->Tell(known ? status_.load() : Reply::SERVICE_UNKNOWN);
    } else {
      watcher->End({grpc::RESOURCE_EXHAUSTED, "this connection has too many health watches"});
    }
    return watcher.get();
  }

  void Forget(uint64_t connection, const Watcher* watcher) {
    const std::scoped_lock lock(mutex_);
    auto found = watches_.lower_bound(connection);
    while (found->second.watcher.get() != watcher) ++found;
    watches_.erase(found);
  }

  const std::set<std::string> services_;
  std::atomic<Reply::ServingStatus> status_ = Reply::SERVING;
  std::recursive_mutex news_mutex_;  // Keeps each watcher's news in order. Taken before the next.
  std::mutex mutex_;
  Watches watches_;
};

}  // namespace

std::unique_ptr<Health> Health::Make(std::set<std::string> services) {
  return std::make_unique<HealthApi>(std::move(services));
}

}  // namespace bireme
