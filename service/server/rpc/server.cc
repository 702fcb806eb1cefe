#include "service/server/rpc/server.h"

#include <absl/synchronization/mutex.h>
#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <utility>

#include "service/server/limits.h"
#include "service/server/rpc/acceptor.h"
#include "service/server/rpc/bireme_api.h"
#include "service/server/rpc/credentials.h"
#include "service/server/rpc/health.h"
#include "service/server/rpc/kms_api.h"
#include "service/server/rpc/read_gate.h"
#include "service/server/rpc/reflection.h"

namespace bireme {
namespace {

constexpr std::chrono::seconds kGrace(10);
// For the last replies to leave. Health watchers never end by themselves.
constexpr std::chrono::milliseconds kFlush(250);

// Anyone can make gRPC complain, with a failed handshake.
void LogForGrpc(gpr_log_func_args* entry) {
  static auto* const limit = new RateLimit(2);
  if (entry->severity == GPR_LOG_SEVERITY_ERROR && limit->Take(1))
    LogWarning(Concat("gRPC: ", entry->message));
}

void SetUpLibraries() {
  // Debian builds Abseil with a detector that aborts on a suspected lock-order inversion in gRPC.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Or any caller could fill the log with complaints about its malformed messages.
  google::protobuf::SetLogHandler(nullptr);
  // Tracing would log tokens and plaintexts.
  unsetenv("GRPC_TRACE");
  gpr_set_log_function(LogForGrpc);
}

void LimitMemory(grpc::ServerBuilder& builder, const Server::Parts& parts) {
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsPerConnection);
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // gRPC checks a message's size only once it has buffered and inflated it.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(parts.capacity.transport_memory_bytes));
  GateReads(parts.capacity.max_sudden_growth_bytes,
            [&metrics = parts.metrics] { metrics.CountRefusal(Limit::kMemory); });
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
}

void LimitConnectionTimes(grpc::ServerBuilder& builder, size_t connection_seconds) {
  const auto set = [&builder](const char* argument, size_t seconds) {
    builder.AddChannelArgument(argument, static_cast<int>(seconds * 1000));
  };
  set(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10);
  // The client then resolves its name again, and so finds new replicas. Its calls run to their end.
  set(GRPC_ARG_MAX_CONNECTION_AGE_MS, connection_seconds);
  // Either side may find out that the other has vanished.
  set(GRPC_ARG_KEEPALIVE_TIME_MS, 60);
  set(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 4);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
}

std::set<std::string> ServiceNames() {
  return {"bireme.v1.Rsa", "google.cloud.kms.v1.KeyManagementService", "grpc.health.v1.Health",
          "grpc.reflection.v1alpha.ServerReflection"};
}

class GrpcServer final : public Server {
 public:
  GrpcServer(Endpoint endpoint, const Parts& parts)
      : parts_(parts), endpoint_(std::move(endpoint)) {}

  // NOLINTNEXTLINE(bugprone-exception-escape): the log replaces bad UTF-8, and does not throw.
  ~GrpcServer() override { Stop(); }

  Status Listen() {
    const FixedSettings& settings = parts_.settings;
    SetUpLibraries();
    grpc::ServerBuilder builder;
    LimitMemory(builder, parts_);
    LimitConnectionTimes(builder, settings.connection_seconds);
    for (grpc::Service* service :
         {api_.get(), kms_api_.get(), reflection_.get(), &health_->service()}) {
      builder.RegisterService(service);
    }
    entrance_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        MakeCredentials(settings.transport, parts_.current));
    server_ = builder.BuildAndStart();
    if (!server_) return InternalError("gRPC did not start; the log above says why");

    BIREME_RETURN_IF_ERROR(endpoint_.Listen(parts_.current.Get()->callers->authenticates() ||
                                            settings.local_users == LocalUsers::kAll));
    acceptor_ =
        std::make_unique<Acceptor>(endpoint_.socket(), connections_, [this](int connection) {
          Entrance::NewConnectionParameters parameters{.fd = connection};
          entrance_->HandleNewConnection(&parameters);
        });
    return {};
  }

  std::string address() const override { return endpoint_.ToString(); }

  void ReadLoad(Readings& readings) override {
    readings.queue_depth = handler_.queue_depth();
    readings.queue_limit = parts_.capacity.max_queue;
    readings.connections = connections_.CountOpen();
    readings.connection_limit = parts_.settings.max_connections;
    readings.streams = stream_slots_.used();
  }

  bool engine_in_service() const override {
    return handler_.engine_in_service() && parts_.engine.in_service();
  }

  void SetHealthy(bool healthy) override { health_->SetServing(healthy); }

  void Stop() override {
    if (!server_ || std::exchange(stopped_, true)) return;
    health_->SetServing(false);
    memory_.Close();
    stream_slots_.Close();
    streams_.StopAll();
    if (!memory_.WaitUntilEmpty(kGrace)) LogWarning("cancelling the calls that are left");
    if (acceptor_) acceptor_->Stop();
    endpoint_.Close();
    // Returns once every call has finished, for which the workers must still be running.
    server_->Shutdown(std::chrono::system_clock::now() + kFlush);
  }

 private:
  using Entrance = grpc::experimental::ExternalConnectionAcceptor;

  const Parts parts_;
  Endpoint endpoint_;
  Connections connections_{parts_.settings.max_connections, parts_.metrics};
  Admission memory_{Limit::kMemory, parts_.capacity.call_memory_bytes, parts_.metrics};
  Admission stream_slots_{Limit::kStreams, parts_.settings.max_streams, parts_.metrics};
  Streams streams_{stream_slots_, parts_.capacity};
  Handler handler_{parts_.settings.weak, parts_.capacity, parts_.current, parts_.metrics,
                   parts_.audit};
  const Backend backend_{.handler = handler_,
                         .connections = connections_,
                         .memory = memory_,
                         .metrics = parts_.metrics};
  std::unique_ptr<grpc::Service> api_ =
      MakeBiremeApi(backend_, streams_, parts_.engine, parts_.capacity);
  std::unique_ptr<grpc::Service> kms_api_ = MakeKmsApi(backend_);
  std::unique_ptr<grpc::Service> reflection_ = MakeReflection(backend_, streams_, ServiceNames());
  std::unique_ptr<Health> health_ = Health::Make(ServiceNames());
  std::unique_ptr<Entrance> entrance_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Acceptor> acceptor_;
  bool stopped_ = false;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::Start(Endpoint endpoint, const Parts& parts) {
  auto server = std::make_unique<GrpcServer>(std::move(endpoint), parts);
  BIREME_RETURN_IF_ERROR(server->Listen());
  return server;
}

}  // namespace bireme
