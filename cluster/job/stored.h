// The JSON files that a job keeps. docs/jobs.md describes them.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "cluster/job/part.h"

namespace bireme::cluster {

using Json = nlohmann::json;

// Each file has it as "format".
inline constexpr int kFormatVersion = 1;

// Whether it is well formed and shallow, and has whole numbers only. Ask before parsing: nlohmann
// copies, compares and prints by recursion, and turns any number into an integer unchecked.
bool IsPlain(ByteView bytes, Json::input_format_t format);

// Nothing, if there is no such file. Fails with InvalidArgument if it is damaged or not ours.
Result<std::optional<Json>> ReadStoredOfAnyFormat(const std::string& path);
// Also fails, with FailedPrecondition, if a later release wrote it.
Result<std::optional<Json>> ReadStored(const std::string& path);

// After a crash the file is whole: the old one or the new.
Status WriteStored(const std::string& path, Json content);

// Text as it would be read back: JSON has no way to hold what is not UTF-8.
std::string Storable(const std::string& text);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mark, bytes, checksum)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stamp, bytes, modified_seconds, modified_nanoseconds,
                                   ends_checksum)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counts, ok, null, rejected, lost_leading_zero, gained_sign_byte)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Checkpoint, input, content_offset, file_offset, counts, output,
                                   rejects, done, damaged)

}  // namespace bireme::cluster
