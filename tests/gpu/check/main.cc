// gpu-check verify|time|host [--quick]: see tests/gpu/check.sh.
// gpu-check shapes: prints the shapes as JSON, for tests/gpu/sass_model.py.
#include <cstdio>
#include <string_view>

#include "kernels/engines.h"
#include "kernels/rns/schedule.h"
#include "tests/gpu/check/commands.h"

namespace bireme::check {
namespace {

std::string ToJson(const rns::Schedule& schedule, int entries) {
  std::array<int, 2> counts{};
  for (const rns::Step& step : schedule) {
    const bool skipped = step.save != rns::kNoEntry && step.save >= entries;
    if (step.op != rns::Op::kRaise && !skipped) ++counts.at(step.op >= rns::Op::kSquare ? 1 : 0);
  }
  return Concat(R"({"entries": )", counts[0], R"(, "products": )", counts[1], "}");
}

void PrintShapes() {
  const Nat e = Nat::FromWordVarTime(65537);
  for (const gpu::Shape& s : gpu::kShapes) {
    std::puts(Concat(R"({"kernel": ")", NameOf(s.kernel), R"(", "bits": )",
                     rns::kSets[s.set].prime_bits, R"(, "window": )", s.window, R"(, "warps": )",
                     s.warps, R"(, "rows": )", s.RowsFor(s.warps), R"(, "blocks_per_sm": )",
                     s.blocks_per_sm, R"(, "passes": [)", ToJson(rns::BlindedRoot(e), s.entries()),
                     ", ", ToJson(rns::PublicPower(e), s.entries()), "]}")
                  .c_str());
  }
}

Status Run(std::string_view command, bool quick) {
  BIREME_ASSIGN_OR_RETURN(const auto host, OpenCpuEngine(Random));
  BIREME_ASSIGN_OR_RETURN(const auto keys, MakeKeys(*host, quick));
  if (command == "host") return TimeHost(keys.front());
  BIREME_ASSIGN_OR_RETURN(gpu::Devices devices, gpu::FindCudaDevices());
  const Rig rig{.host = *host, .keys = keys, .quick = quick};
  for (auto& device : devices) {
    const gpu::DeviceInfo info = device->info();
    std::printf("GPU %d: %s\n\n", info.index, info.Describe().c_str());
    BIREME_ASSIGN_OR_RETURN(auto card,
                            offload::Card::Open(std::move(device), GpuOptions().cache_bytes));
    if (command == "time") {  // One card stands for all.
      BIREME_RETURN_IF_ERROR(TimeShapes(*card, rig));
      card.reset();
      return TimeEngine(rig, info.sms);
    }
    BIREME_RETURN_IF_ERROR(VerifyShapes(*card, rig));
    std::puts("");
  }
  return {};
}

}  // namespace
}  // namespace bireme::check

int main(int argc, char** argv) {
  const std::string_view command = argc > 1 ? argv[1] : "";
  const bool quick = argc > 2 && argv[2] == std::string_view("--quick");
  if (command == "shapes") {
    bireme::check::PrintShapes();
    return 0;
  }
  if ((command != "verify" && command != "time" && command != "host") || argc != (quick ? 3 : 2)) {
    std::fputs("usage: gpu-check verify|time|host [--quick]\n       gpu-check shapes\n", stderr);
    return 2;
  }
  const bireme::Status status = bireme::check::Run(command, quick);
  if (!status.ok()) std::fprintf(stderr, "gpu-check: %s\n", status.message().c_str());
  return status.ok() ? 0 : 1;
}
