#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "clients/cli/commands.h"
#include "clients/cli/output.h"
#include "kernels/engines.h"
#include "kernels/self_test.h"
#include "service/base/process.h"
#include "service/bench/contenders.h"

namespace bireme::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

Json Examine(const EngineEntry& entry) {
  const auto engine = entry.make();
  Json found = {{"name", entry.name}, {"available", engine.ok()}};
  const Status status = engine.ok() ? SelfTest(**engine, SystemRandom) : engine.status();
  if (engine.ok()) found["self_test"] = status.ok() ? "passed" : "failed";
  if (!status.ok()) found["reason"] = status.message();
  return found;
}

// The models that NVIDIA's driver reports.
std::vector<std::string> FindGpus() {
  std::vector<std::string> models;
  std::error_code no_driver;
  for (const auto& gpu : fs::directory_iterator("/proc/driver/nvidia/gpus", no_driver)) {
    std::ifstream information(gpu.path() / "information");
    std::string label;
    std::string model;
    if (information >> label >> std::ws && std::getline(information, model))
      models.push_back(model);
  }
  return models;
}

// Its path, or null.
Json FindProgram(const std::string& name) {
  const char* const path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path program = fs::path(folder) / name;
    if (access(program.c_str(), X_OK) == 0) return program.string();
  }
  return nullptr;
}

Json Examine() {
  Json report = {{"format", kFormatVersion}, {"bireme", BIREME_VERSION},    {"cpu", CpuName()},
                 {"cores", UsableCores()},   {"openssl", OpenSslVersion()}, {"auto", nullptr}};
  for (const EngineEntry& entry : Engines()) {
    const Json found = Examine(entry);
    if (report["auto"].is_null() && found["available"] == true) report["auto"] = entry.name;
    report["engines"].push_back(found);
  }
  report["gpus"] = FindGpus();
  report["mpirun"] = FindProgram("mpirun");
  return report;
}

std::string ToText(const Json& report) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  std::string lines =
      fmt::format("bireme    {}, with {}\ncpu       {}, {} cores\n", BIREME_VERSION,
                  text(report["openssl"]), text(report["cpu"]), report["cores"].get<size_t>());
  for (const Json& engine : report["engines"]) {
    lines += fmt::format("engine    {}: {}{}\n", text(engine["name"]),
                         engine.value("reason", "self-test passed"),
                         engine["name"] == report["auto"] ? " (chosen by auto)" : "");
  }
  if (report["gpus"].empty()) lines += "gpu       none found; signing and decrypting need none\n";
  for (size_t i = 0; i < report["gpus"].size(); ++i) {
    lines += fmt::format("gpu {:<6}{}: unused, as this build has no GPU engine\n", i,
                         text(report["gpus"][i]));
  }
  return lines + "mpi       " +
         (report["mpirun"].is_null() ? "no mpirun (`apt-get install openmpi-bin` gives one)"
                                     : text(report["mpirun"])) +
         "; this build does not use MPI\n";
}

}  // namespace

Status Doctor(bool json) {
  const Json report = Examine();
  BIREME_RETURN_IF_ERROR(Print(json ? report.dump(2) + '\n' : ToText(report)));
  for (const Json& engine : report["engines"]) {
    if (engine.value("self_test", "") == "failed") return InternalError(engine.value("reason", ""));
  }
  return {};
}

}  // namespace bireme::cli
