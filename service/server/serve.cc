#include "service/server/serve.h"

#include <fmt/format.h>
#include <malloc.h>

#include <csignal>
#include <cstdio>

#include "kernels/engines.h"
#include "service/server/log.h"

namespace bireme {
namespace {

// Left alone, glibc keeps each thread's high-water mark of large messages.
void ReturnFreedMemory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 256 << 10);
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
#endif
}

// Threads that start later inherit the mask, so these signals reach only sigwait.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

void Announce(const KeyStore& keys, const Server::Options& options, const Server& server) {
  std::string text;
  for (const auto& [name, served] : keys.all()) {
    const size_t primes = served.key.primes();
    text += fmt::format("key       {}  RSA-{}{}\n", name, served.key.public_key().bits,
                        primes > 2 ? Concat(", ", primes, " primes") : "");
  }
  const size_t threads = options.batcher.threads;
  text += fmt::format("engine    {}, {} thread{}, self-test passed\n", options.engine_name, threads,
                      threads == 1 ? "" : "s");
  text += fmt::format("listening {} (bireme.v1)\n", server.address());
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace

Status Serve(const ServeOptions& options) {
  ReturnFreedMemory();
  std::signal(SIGPIPE, SIG_IGN);
  // The address comes first, so that nobody types a passphrase only to learn that the port is
  // taken.
  BIREME_ASSIGN_OR_RETURN(Endpoint endpoint, Endpoint::Claim(options.listen));
  BIREME_ASSIGN_OR_RETURN(const auto engine, OpenEngine(options.engine, SystemRandom));
  BIREME_ASSIGN_OR_RETURN(const KeyStore keys, LoadKeys(options.keys, *engine, options.weak));
  if (!endpoint.is_unix()) {
    LogWarning("every user of this machine can use the keys; --listen unix:PATH keeps them to you");
  }

  const sigset_t stop_signals = BlockStopSignals();
  const Server::Options server_options{
      .engine_name = std::string(engine->name()), .weak = options.weak, .batcher = options.batcher};
  BIREME_ASSIGN_OR_RETURN(auto server, Server::Start(keys, std::move(endpoint), server_options));
  Announce(keys, server_options, *server);

  int signal = 0;
  sigwait(&stop_signals, &signal);
  LogInfo("stopping: finishing the calls in progress");
  server.reset();
  LogInfo("stopped");
  return {};
}

}  // namespace bireme
