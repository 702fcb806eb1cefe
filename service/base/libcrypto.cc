#include "service/base/libcrypto.h"

#include <openssl/err.h>
#include <openssl/rand.h>

namespace bireme {

OwnedBio ReaderOf(ByteView bytes) {
  const void* const data = bytes.empty() ? static_cast<const void*>("") : bytes.data();
  return OwnedBio(BIO_new_mem_buf(data, static_cast<int>(bytes.size())));
}

ByteView ContentsOf(BIO* memory) {
  uint8_t* data = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(memory, &data));
  return {data, size};
}

Status LibcryptoError(std::string_view action) {
  const char* const reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return InternalError("libcrypto could not ", action, ": ",
                       reason != nullptr ? reason : "no reason given");
}

Status SystemRandom(std::span<std::byte> out) {
  if (out.empty()) return {};
  if (RAND_priv_bytes(reinterpret_cast<uint8_t*>(out.data()), static_cast<int>(out.size())) != 1) {
    return LibcryptoError("make random bytes");
  }
  return {};
}

}  // namespace bireme
