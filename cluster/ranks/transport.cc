#include "cluster/ranks/transport.h"

#include <cstdlib>
#include <string_view>

namespace bireme::cluster {
namespace {

class Alone final : public Transport {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  const Neighbours& neighbours() const override { return neighbours_; }
  void Send(int /*to*/, Bytes /*bytes*/) override {}
  std::optional<Packet> Poll(std::optional<int> /*from*/) override { return std::nullopt; }
  bool busy() const override { return false; }
  void Close() override {}
  [[noreturn]] void Abort(int exit_status) override { std::_Exit(exit_status); }

 private:
  Neighbours neighbours_{.cores = {OwnCores()}};
};

std::string_view Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// The copies of this command that a launcher says it has started.
std::string_view CopiesStarted() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "PMI_SIZE"}) {
    if (!Variable(name).empty()) return Variable(name);
  }
  // A batch script has the variables of its first task, but runs once.
  const bool task = !Variable("SLURM_PROCID").empty() && Variable("ENVIRONMENT") != "BATCH";
  return task ? Variable("SLURM_NTASKS") : "";
}

}  // namespace

Result<std::unique_ptr<Transport>> OpenTransport() {
  std::unique_ptr<Transport> transport = JoinMpi();
  if (!transport) transport = std::make_unique<Alone>();
  const std::string_view copies = CopiesStarted();
  if (transport->size() > 1 || copies.empty() || copies == "1") return transport;
  transport->Close();
  return FailedPreconditionError(
      "the launcher started ", copies, " tasks, but they cannot find each other and would be ",
      copies,
      " separate one-rank jobs; use `srun --mpi=pmix` or Open MPI's mpirun, with a build that has "
      "MPI (see `bireme doctor`)");
}

cpu_set_t OwnCores() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

}  // namespace bireme::cluster
