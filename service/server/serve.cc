#include "service/server/serve.h"

#include <malloc.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include "service/server/banner.h"
#include "service/server/http/public_keys.h"
#include "service/server/reloader.h"
#include "service/server/rpc/acceptor.h"
#include "service/server/rpc/server.h"
#include "service/server/signals.h"

namespace bireme {
namespace {

using std::chrono::milliseconds;

// Left alone, glibc keeps each thread's high-water mark of large messages. But a GPU's slices take
// megabytes, and mapping those anew for each would cost more than the rest of their handling.
void ReturnFreedMemory([[maybe_unused]] bool with_gpu, [[maybe_unused]] size_t threads) {
#ifdef __GLIBC__
  if (!with_gpu) mallopt(M_ARENA_MAX, static_cast<int>(CeilDivide(threads, 8)));
  mallopt(M_MMAP_THRESHOLD, with_gpu ? 8 << 20 : 256 << 10);
  mallopt(M_TRIM_THRESHOLD, with_gpu ? 32 << 20 : 2 << 20);
#endif
}

void Print(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

Status CheckExposure(const Endpoint& endpoint, const Config& config) {
  if (endpoint.is_local() || (config.tls && config.authenticates)) return {};
  return InvalidArgumentError(
      "will not listen on ", config.fixed.listen,
      ": without TLS and callers, anyone who reached it could use the keys; add [tls] and "
      "[callers] to a configuration (`bireme certs` makes one for a trial), or use a loopback "
      "address (127.0.0.1, [::1]) or unix:PATH");
}

// Looks at the files of the keys less often if they are many, so that it takes a fiftieth of one
// core at most.
class KeyFileSchedule {
 public:
  bool Changed(const Reloader& reloader) {
    constexpr std::chrono::seconds kLongestPause(10);
    const auto start = std::chrono::steady_clock::now();
    if (start < next_look_) return false;
    const bool changed = reloader.KeysChanged();
    next_look_ = start + std::min<std::chrono::nanoseconds>(
                             50 * (std::chrono::steady_clock::now() - start), kLongestPause);
    return changed;
  }

 private:
  std::chrono::steady_clock::time_point next_look_;
};

// A server's parts, from when its keys are loaded.
class Service {
 public:
  Service(const FixedSettings& settings, const Capacity& capacity, const Engine& engine,
          Reloader& reloader)
      : settings_(settings), capacity_(capacity), engine_(engine), reloader_(reloader) {}

  Status Start(Endpoint endpoint, const std::optional<HostAndPort>& http) {
    if (settings_.audit_log) {
      BIREME_ASSIGN_OR_RETURN(audit_, AuditLog::Open(*settings_.audit_log));
      reloader_.set_audit_log(audit_.get());
    }
    const Server::Parts parts{.settings = settings_,
                              .capacity = capacity_,
                              .engine = engine_,
                              .current = reloader_.current(),
                              .metrics = metrics_,
                              .audit = audit_.get()};
    BIREME_ASSIGN_OR_RETURN(server_, Server::Start(std::move(endpoint), parts));
    std::string text = Banner(*reloader_.current().Get(), engine_, settings_, capacity_.threads);
    if (http) {
      const auto pages = [this](std::string_view path) { return PageAt(path); };
      BIREME_ASSIGN_OR_RETURN(http_, HttpServer::Start(*http, pages));
      text +=
          Concat("http      ", http_->address().ToString(), " (health, metrics, public keys)\n");
    }
    Print(Concat(text, "listening ", server_->address(), " (", Protocols(settings_.transport),
                 ")\n"));
    return {};
  }

  void RunUntilStopped() {
    constexpr milliseconds kPause(250);
    constexpr milliseconds kSettling(200);  // For a file's partner, or the rest of it, to arrive.
    KeyFileSchedule key_files;
    for (Wish wish = Wish::kNothing; wish != Wish::kStop;) {
      if (wish == Wish::kReload) {
        reloader_.Reload();
      } else if (reloader_.SettingsChanged() || key_files.Changed(reloader_)) {
        std::this_thread::sleep_for(kSettling);
        reloader_.Reload();
      }
      const bool complete = reloader_.FinishReload(kPause / 5);
      server_->SetHealthy(Healthy());
      wish = WaitForSignal(complete ? kPause : milliseconds(0));
    }
    reloader_.StopLoading(milliseconds(0));
    LogInfo("stopping: finishing the calls in progress");
    stopping_ = true;
    server_->Stop();
    if (audit_) audit_->Maintain();
    LogInfo("stopped");
  }

 private:
  // A volume that is not mounted looks like a folder without keys.
  bool Healthy() const {
    return !stopping_ && server_->engine_in_service() && !(audit_ && audit_->failing()) &&
           !reloader_.current().Get()->keys->all().empty();
  }

  Page PageAt(std::string_view path) const {
    if (path == "/healthz") return {.body = "alive\n"};
    if (path == "/readyz") {
      Page page =
          Healthy() ? Page{.body = "serving\n"} : Page{.status = 503, .body = "not serving\n"};
      for (const std::string& why : engine_.gpu_failures())
        page.body += Concat("out of service: ", why, "\n");
      return page;
    }
    if (path == "/metrics") {
      return {.type = "text/plain; version=0.0.4; charset=utf-8", .body = metrics_.Render(Read())};
    }
    return PublicKeyPage(*reloader_.current().Get(), path)
        .value_or(Page{.status = 404,
                       .body = "there are /healthz, /readyz, /metrics, and for the keys that are "
                               "published /keys/NAME.pem and /keys/NAME.jwks\n"});
  }

  Readings Read() const {
    const std::shared_ptr<const Snapshot> snapshot = reloader_.current().Get();
    Readings readings{.engine = std::string(engine_.name()),
                      .gpus = engine_.gpus(),
                      .engine_in_service = server_->engine_in_service(),
                      .gpus_out_of_service = engine_.gpu_failures().size(),
                      .threads = capacity_.threads,
                      .keys = snapshot->keys->all().size(),
                      .reloads = snapshot->reloads,
                      .reload_problems = snapshot->problems};
    if (snapshot->tls) readings.certificate_expiry = snapshot->tls->expiry;
    server_->ReadLoad(readings);
    return readings;
  }

  const FixedSettings& settings_;
  const Capacity& capacity_;
  const Engine& engine_;
  Reloader& reloader_;
  std::atomic<bool> stopping_ = false;
  Metrics metrics_;
  std::unique_ptr<AuditLog> audit_;
  std::unique_ptr<Server> server_;
  std::unique_ptr<HttpServer> http_;
};

}  // namespace

Status Serve(const ServeOptions& options) {
  CatchReloadSignal();
  FileWatch watch;
  if (options.flags.config_file) watch.Add(*options.flags.config_file);
  BIREME_ASSIGN_OR_RETURN(const Config config, ReadConfig(options.flags));
  const FixedSettings& settings = config.fixed;
  SetLogFormat(settings.log_format);

  // What can fail quickly comes first, or someone might type a passphrase in vain.
  BIREME_ASSIGN_OR_RETURN(Endpoint endpoint, Endpoint::Parse(settings.listen));
  BIREME_RETURN_IF_ERROR(CheckExposure(endpoint, config));
  std::optional<HostAndPort> http;
  if (settings.http) {
    BIREME_ASSIGN_OR_RETURN(http, HostAndPort::Parse(*settings.http));
  }
  if (settings.audit_log) BIREME_RETURN_IF_ERROR(AuditLog::Check(*settings.audit_log));
  if (!options.check_only) {
    BIREME_RETURN_IF_ERROR(Acceptor::MakeRoomFor(settings.max_connections));
    BIREME_RETURN_IF_ERROR(endpoint.Claim());
  }

  BIREME_ASSIGN_OR_RETURN(const auto engine,
                          options.open_engine(settings.engine, SystemRandom, options.gpu));
  const Capacity capacity = Capacity::For(settings, *engine, options.gpu.gpu_from.value_or(0));
  ReturnFreedMemory(/*with_gpu=*/!engine->gpus().empty(), capacity.threads);
  Reloader reloader(options.flags, config, std::move(watch), *engine);
  BIREME_RETURN_IF_ERROR(reloader.Start());
  if (settings.local_users == LocalUsers::kAll && !config.authenticates) {
    LogWarning("no callers are configured, and every user of this machine can use the keys");
  }
  if (options.check_only) {
    Print(Concat(Banner(*reloader.current().Get(), *engine, settings, capacity.threads),
                 "checked   it would serve ", settings.listen, " (", Protocols(settings.transport),
                 ")\n"));
    return {};
  }

  CatchStopSignals();
  Service service(settings, capacity, *engine, reloader);
  BIREME_RETURN_IF_ERROR(service.Start(std::move(endpoint), http));
  service.RunUntilStopped();
  if (!reloader.StopLoading(milliseconds(500))) {  // One file can take long, and uses the engine.
    FlushLog();
    std::_Exit(0);
  }
  return {};
}

}  // namespace bireme
