#include "service/server/rpc/streams.h"

#include <deque>
#include <optional>
#include <utility>

#include "service/server/rpc/credentials.h"

namespace bireme {
namespace {

// What gRPC holds for a stream, and the refusals that it may have waiting.
constexpr size_t kStreamBytes = size_t{96} << 10;
constexpr size_t kMessageBytes = 512;

}  // namespace

// Every event changes the state under the lock and then calls Advance, which issues the reads and
// writes that have become possible.
class Streams::Stream final : public StreamReactor {
 public:
  Stream(Streams& owner, const Route& route, Refuse refuse,
         const grpc::CallbackServerContext& context)
      : owner_(owner),
        route_(route),
        refuse_(refuse),
        context_(context),
        peer_(PeerOf(context, route.backend.connections)) {}

  void Begin() {
    Call opening{.name = route_.name, .peer = peer_};
    Status admitted = Admit(opening);
    if (!admitted.ok()) admitted = route_.backend.handler.End(opening, admitted);
    std::unique_lock lock(mutex_);
    if (!admitted.ok()) end_ = admitted;
    Advance(std::move(lock));
  }

  void Stop() {
    std::unique_lock lock(mutex_);
    if (!end_) end_ = StoppingError();
    Advance(std::move(lock));
  }

 private:
  struct Turn {
    std::unique_ptr<Exchange> exchange;  // None if the request was not accepted.
    std::optional<grpc::ByteBuffer> reply;
    size_t items() const { return exchange ? exchange->items() : 0; }
  };

  Status Admit(Call& opening) {
    BIREME_RETURN_IF_ERROR(route_.backend.handler.Begin(opening));
    const Holder holder = opening.request.holder;
    BIREME_ASSIGN_OR_RETURN(slot_, owner_.slots_.Admit(holder, 1));
    BIREME_ASSIGN_OR_RETURN(ticket_, route_.backend.memory.Admit(holder, kStreamBytes));
    return {};
  }

  void OnReadDone(bool ok) override {
    if (ok) StartTurn();
    std::unique_lock lock(mutex_);
    reading_ = false;
    if (!ok && !end_) end_ = Status();
    Advance(std::move(lock));
  }

  void OnWriteDone(bool ok) override {
    std::unique_lock lock(mutex_);
    writing_ = false;
    PopTurn();
    if (!ok) Abandon();
    Advance(std::move(lock));
  }

  void OnCancel() override {
    std::unique_lock lock(mutex_);
    Abandon();
    Advance(std::move(lock));
  }

  void OnDone() override {
    std::unique_lock lock(owner_.mutex_);
    const auto last_reference = owner_.open_.extract(this);
    lock.unlock();
  }

  void StartTurn() {
    auto exchange = std::make_unique<Exchange>(route_, peer_);
    const Status accepted = exchange->Accept(request_, kMessageBytes);
    std::unique_lock lock(mutex_);
    if (!end_ && accepted.code() == Code::kUnauthenticated) end_ = accepted;
    if (end_) {
      if (accepted.ok()) exchange->Drop(*end_);
      return;
    }
    Turn& turn = turns_.emplace_back();
    if (!accepted.ok()) {
      turn.reply = refuse_(accepted);
      return;
    }
    turn.exchange = std::move(exchange);
    items_ += turn.items();
    lock.unlock();
    // The turn stays in place until it has its reply.
    turn.exchange->Start(context_, [this, &turn](Result<grpc::ByteBuffer> reply) {
      std::unique_lock done_lock(mutex_);
      turn.reply = reply.ok() ? *std::move(reply) : refuse_(reply.status());
      Advance(std::move(done_lock));
    });
  }

  const grpc::ByteBuffer* NextReply() const {
    if (turns_.empty()) return nullptr;
    const std::optional<grpc::ByteBuffer>& reply = turns_.front().reply;
    return reply ? &*reply : nullptr;
  }

  void PopTurn() {
    items_ -= turns_.front().items();
    turns_.pop_front();
  }

  // The client is gone.
  void Abandon() {
    abandoned_ = true;
    end_ = CancelledError("the stream was cancelled");
    for (const Turn& turn : turns_) {
      if (turn.exchange) turn.exchange->Cancel();
    }
  }

  // gRPC may react on the calling thread, so it is called without the lock. One thread at a time
  // does so, which makes Finish the last call.
  void Advance(std::unique_lock<std::mutex> lock) {
    if (std::exchange(advancing_, true)) return;
    while (true) {
      const grpc::ByteBuffer* const reply = writing_ ? nullptr : NextReply();
      if (reply != nullptr && abandoned_) {
        PopTurn();
      } else if (reply != nullptr) {
        writing_ = true;
        lock.unlock();
        StartWrite(reply);
        lock.lock();
      } else if (!end_ && !reading_ && turns_.size() < owner_.capacity_.max_stream_batches &&
                 items_ < owner_.capacity_.max_stream_items) {
        reading_ = true;
        lock.unlock();
        StartRead(&request_);
        lock.lock();
      } else {
        break;
      }
    }
    if (!end_ || !turns_.empty()) {
      advancing_ = false;
      return;
    }
    const grpc::Status status = ToGrpc(*end_);
    lock.unlock();
    Finish(status);
  }

  Streams& owner_;
  const Route& route_;
  const Refuse refuse_;
  const grpc::CallbackServerContext& context_;
  const Peer peer_;
  Admission::Ticket slot_;
  Admission::Ticket ticket_;
  grpc::ByteBuffer request_;  // Belongs to the read in progress.

  std::mutex mutex_;
  std::deque<Turn> turns_;
  size_t items_ = 0;
  std::optional<Status> end_;  // Once set, no request is taken, and this follows the last reply.
  bool abandoned_ = false;
  bool reading_ = false;
  bool writing_ = false;
  bool advancing_ = false;
};

StreamReactor* Streams::Open(const Route& route, Refuse refuse,
                             const grpc::CallbackServerContext& context) {
  const auto stream = std::make_shared<Stream>(*this, route, refuse, context);
  {
    const std::scoped_lock lock(mutex_);
    open_.emplace(stream.get(), stream);
  }
  stream->Begin();
  return stream.get();
}

void Streams::StopAll() {
  std::unique_lock lock(mutex_);
  const auto streams = open_;
  lock.unlock();
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any order will do.
  for (const auto& [address, stream] : streams) stream->Stop();
}

}  // namespace bireme
