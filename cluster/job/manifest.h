// manifest.json: the record of a complete job, by which its result can be checked.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "cluster/job/inputs.h"
#include "cluster/job/part.h"
#include "cluster/job/settings.h"

namespace bireme::cluster {

inline constexpr std::string_view kManifestName = "manifest.json";
inline constexpr std::string_view kRejectsName = "rejects.csv";

// It holds no time and no path, so it does not depend on how the job was run.
Status WriteManifest(const std::string& path, const Settings& settings, const Keyring& keyring,
                     std::span<const Input> inputs, std::span<const Checkpoint> done,
                     const Mark& rejects);

// The counts of the job that `out` holds, if it is complete. Fails unless that is this job, and its
// inputs and outputs still have their checksums.
Result<std::optional<Counts>> CheckManifest(const std::string& out, const Settings& settings,
                                            std::span<const Input> inputs,
                                            const Interrupted& interrupted);

// "<out> holds another job: <difference>; ..."
Status OtherJobError(const std::string& out, const Status& difference);

struct Stored;

// Fails with the first difference. `pointer` leads to the name in each entry.
Status CheckSameNames(const Stored& stored, const char* pointer, std::span<const Input> inputs);

}  // namespace bireme::cluster
