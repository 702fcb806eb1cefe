#include "cluster/ranks/run.h"

#include <cstdio>
#include <numeric>

#include "cluster/job/plan.h"
#include "cluster/ranks/handshake.h"
#include "cluster/ranks/placement.h"
#include "cluster/ranks/rank.h"
#include "kernels/engines.h"
#include "kernels/gpu/device.h"

namespace bireme::cluster {
namespace {

// What a rank computes with.
struct Tools {
  Keyring keyring;
  Settings settings;
  std::unique_ptr<Engine> engine;
  std::unique_ptr<PrimeRanks> prime_ranks;
  std::unique_ptr<Calculator> calculator;
};

std::vector<int> GpusOfRank(const Job& job, const Neighbours& neighbours) {
  std::vector<int> gpus = job.gpu.gpus;
  if (neighbours.cores.size() == 1 || (job.engine != "auto" && job.engine != "cuda")) return gpus;
  if (gpus.empty()) {
    const Result<gpu::Devices> devices = gpu::FindCudaDevices();
    gpus.resize(devices.ok() ? devices->size() : 0);
    std::iota(gpus.begin(), gpus.end(), 0);
  }
  return ShareOf(gpus, neighbours);
}

Status Prepare(const Job& job, Tools& tools) {
  BIREME_ASSIGN_OR_RETURN(tools.keyring, Keyring::Load(job));
  tools.settings = SettingsOf(job, tools.keyring);
  BIREME_ASSIGN_OR_RETURN(tools.engine, OpenEngine(job.engine, SystemRandom, job.gpu));
  EngineChoice engines{.engine = *tools.engine};
  if (job.split == Split::kPrimes) {
    tools.prime_ranks = std::make_unique<PrimeRanks>(engines.engine);
    engines.split = std::bind_front(&PrimeRanks::Prepare, tools.prime_ranks.get());
  }
  BIREME_ASSIGN_OR_RETURN(Calculator calculator, Calculator::Prepare(job, tools.keyring, engines));
  tools.calculator = std::make_unique<Calculator>(std::move(calculator));
  return {};
}

Introduction Introduce(const Job& job, const Tools& tools, const Status& readiness,
                       std::string warning) {
  std::string words = Concat(static_cast<int>(job.split), job.out);
  for (const std::string& input : job.inputs) words += '\0' + input;
  for (const auto& [name, value] : tools.settings) words += Concat('\0' + name, "=", value);
  return {.readiness = readiness,
          .warning = std::move(warning),
          .secret = tools.keyring.SharedSecret(),
          .job = words};
}

void Announce(const Job& job, const Tools& tools, const Plan& plan, int ranks, size_t threads) {
  for (const auto& [name, key] : tools.keyring.keys) {
    for (const std::string& warning : key.warnings()) Warn(Concat("key ", name, ": ", warning));
  }
  for (const std::string& line : DescribeLayouts(plan.inputs)) Note("format", line);
  if (tools.keyring.target && plan.inputs.front().layout.spelling.encoding != Encoding::kJwe) {
    const SchemeOptions target = job.target_scheme();
    Note("to", Concat("RSA-", tools.keyring.target->bits, ", OAEP ", NameOf(target.hash), ", MGF1 ",
                      NameOf(target.mgf1_hash.value_or(target.hash)),
                      target.label.empty() ? "" : ", label " + ToHex(target.label)));
  }
  const std::string gpus = tools.engine->gpus();
  Note("engine", Concat(tools.engine->name(), gpus.empty() ? "" : " (" + gpus + ")", ", ", threads,
                        threads == 1 ? " thread" : " threads",
                        ranks == 1 ? "" : Concat(" on rank 0 of ", ranks, " ranks")));
}

int Conclude(const Job& job, const Result<Counts>& outcome) {
  const int exit_status = ExitStatusOf(outcome);
  if (outcome.ok()) {
    std::puts(Summary(job, *outcome).c_str());
    std::fflush(stdout);
  } else if (outcome.status().code() != Code::kCancelled) {
    std::fprintf(stderr, "bireme: %s\n", outcome.status().message().c_str());
  }
  if (exit_status == kExitResumable)
    std::fputs("stopped; run the same command to resume\n", stderr);
  return exit_status;
}

int TakePart(const Job& job, const Tools& tools, size_t threads, Transport& transport,
             Mailbox& mailbox, Coordinator* coordinator, const Interrupted& interrupted) {
  size_t bits = 0;
  for (const auto& [name, key] : tools.keyring.keys) bits = std::max(bits, key.public_key().bits);
  if (tools.prime_ranks) tools.prime_ranks->Connect(mailbox, threads);
  const Computation computation = {
      .run = std::bind_front(&Calculator::Run, tools.calculator.get()),
      .result_bytes = tools.calculator->result_bytes(),
      .full_rows = tools.engine->full_rows(bits),
      .threads = tools.prime_ranks ? PrimeRanks::kWorkersPerThread * threads : threads,
      .rows_in_flight = tools.engine->rows_in_flight()};
  TuneAllocatorForChunks(computation.memory_scale());
  const Result<int> exit_status =
      Rank(job, computation, mailbox, coordinator, tools.prime_ranks.get()).Run(interrupted);
  if (!exit_status.ok()) {
    Conclude(job, exit_status.status());
    transport.Abort();
  }
  return *exit_status;
}

Result<Counts> Lead(const Job& job, const Tools& tools, size_t threads, Transport& transport,
                    Mailbox& mailbox, const Interrupted& interrupted) {
  Result<Plan> plan = Plan::Make(job, tools.settings, *tools.calculator, interrupted);
  if (!plan.ok() || plan->complete) {
    Result<Counts> outcome =
        plan.ok() ? Result<Counts>(plan->complete.value_or(Counts())) : plan.status();
    if (plan.ok()) Note("complete", "already; the inputs and outputs still have their checksums");
    AnnounceEnd(outcome, mailbox);
    if (!mailbox.Flush().ok()) transport.Abort();
    transport.Close();
    return outcome;
  }
  Announce(job, tools, *plan, transport.size(), threads);
  const auto publish = [&](std::span<const Checkpoint> done) {
    return plan->folder->Publish(tools.settings, tools.keyring, plan->inputs, done);
  };
  Coordinator coordinator(plan->inputs, plan->checkpoints, publish, mailbox);
  TakePart(job, tools, threads, transport, mailbox, &coordinator, interrupted);
  transport.Close();  // The folder stays locked until every rank has saved its work.
  return coordinator.outcome();
}

}  // namespace

int RunJob(Job job, Transport& transport, const Interrupted& interrupted) {
  const Neighbours& neighbours = transport.neighbours();
  const size_t computing = job.threads.value_or(DefaultThreads(neighbours));
  job.gpu.gpus = GpusOfRank(job, neighbours);
  job.gpu.warn = Warn;
  Tools tools;
  const Status readiness = Prepare(job, tools);
  Result<Seal> seal = ShakeHands(
      transport, Introduce(job, tools, readiness, PinningWarning(computing, neighbours)));
  if (!seal.ok()) {
    if (transport.rank() == 0) Conclude(job, seal.status());
    transport.Close();
    return 1;
  }
  const size_t threads = job.threads.value_or(tools.engine->ThreadsFor(computing));
  Mailbox mailbox(transport, *std::move(seal));
  if (transport.rank() == 0) {
    return Conclude(job, Lead(job, tools, threads, transport, mailbox, interrupted));
  }
  const int exit_status = TakePart(job, tools, threads, transport, mailbox, nullptr, interrupted);
  transport.Close();
  return exit_status;
}

}  // namespace bireme::cluster
