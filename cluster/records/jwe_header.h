// What a JWE's header says of its wrapped key (RFC 7516, and RFC 7518, section 4).
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "cluster/records/json_line.h"

namespace bireme::cluster {

enum class JweAlgorithm : uint8_t { kNone, kPkcs1, kOaep, kOaep256, kOaep384, kOaep512, kOther };

// The members of a JWE in JSON (RFC 7516, section 7.2).
inline constexpr std::string_view kJweKeyMember = "encrypted_key";
inline constexpr std::string_view kJweHeaderMember = "protected";
inline bool IsUnprotectedJweHeader(std::string_view member) {
  return member == "header" || member == "unprotected";
}

// Each function returns kNone if it finds no object with an "alg".
class JweHeaderReader {
 public:
  // In base64url. The text must outlive the reader, which remembers it: most rows have the same.
  JweAlgorithm ReadEncoded(std::string_view text);
  // From those members of a line of JSON that have the names of a JWE's headers.
  JweAlgorithm ReadAmong(std::span<const Field> headers, std::string_view line);

 private:
  // The text starts with the object, and may go on to the end of an object around it.
  JweAlgorithm Read(std::string_view text);

  JsonReader json_;
  std::string_view last_text_;
  JweAlgorithm last_ = JweAlgorithm::kNone;
};

}  // namespace bireme::cluster
