#include "service/base/bytes.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <algorithm>

namespace bireme {

std::string ToHex(ByteView bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const uint8_t byte : bytes) hex += {kDigits[byte >> 4], kDigits[byte & 15]};
  return hex;
}

std::optional<Bytes> FromHex(std::string_view hex) {
  if (hex.size() % 2 != 0) return std::nullopt;
  Bytes bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    const int high = OPENSSL_hexchar2int(hex[i]);
    const int low = OPENSSL_hexchar2int(hex[i + 1]);
    if (high < 0 || low < 0) return std::nullopt;
    bytes.push_back(static_cast<uint8_t>(high << 4 | low));
  }
  return bytes;
}

std::string ToBase64(ByteView bytes) {
  Bytes text((bytes.size() + 2) / 3 * 4 + 1);
  text.resize(EVP_EncodeBlock(text.data(), bytes.data(), static_cast<int>(bytes.size())));
  return std::string(AsText(text));
}

std::string ToBase64Url(ByteView bytes) {
  std::string text = ToBase64(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

}  // namespace bireme
