// A decryption, from C_DecryptInit to its end. The server decides what the key may do.
#pragma once

#include "clients/pkcs11/token/object.h"

namespace bireme::pkcs11 {

class Decryption {
 public:
  Decryption(Key key, const CK_MECHANISM& mechanism);

  const Key& key() const { return key_; }
  bool is_raw() const { return scheme_.padding == DecryptPadding::kNone; }
  // The plaintext is no longer than the key.
  Buffer Finish(const Service& service, std::string_view ciphertext) const;

 private:
  Key key_;
  DecryptScheme scheme_;
};

}  // namespace bireme::pkcs11
