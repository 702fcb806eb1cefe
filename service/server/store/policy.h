// What a served key may be used for, whoever calls.
#pragma once

#include <set>
#include <string_view>

#include "service/rsa/scheme.h"

namespace bireme {

using Methods = std::set<Method>;

struct Policy {
  // Fails unless both of the scheme's method and its hash are allowed.
  Status Check(const Scheme& scheme, std::string_view key_name) const;
  // Drops every other method.
  void KeepOnly(const Methods& allowed);
  bool operator==(const Policy&) const = default;

  // Signatures and OAEP, neither of which can do the other's work.
  Methods methods = {Method::kSignPkcs1, Method::kSignPss, Method::kDecryptOaep};
  std::set<Hash> hashes;         // Empty for any.
  bool records_digests = false;  // In the audit log.
};

// Such as "decrypt-oaep".
std::string_view NameOf(Method method);

// Reads a list of names with commas between; "sign" stands for both signing methods.
Result<Methods> ParseMethods(std::string_view list);

// Those of one key's methods that could do the work of another purpose among them. A bare
// operation, which a blind signature is too, can forge any signature and open any ciphertext. v1.5
// decryption shows most of the root of any number that happens to be well padded, which is enough
// to forge a signature.
Methods MethodsThatOverreach(const Methods& methods);

}  // namespace bireme
