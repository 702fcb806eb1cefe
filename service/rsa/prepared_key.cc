#include "service/rsa/prepared_key.h"

#include "service/base/libcrypto.h"

namespace bireme {

Result<PreparedKey> PreparedKey::Prepare(const PrivateKey& key, const Engine& engine) {
  PreparedKey prepared;
  prepared.public_key_ = key.public_key();
  prepared.primes_ = key.factors().list.size();
  prepared.full_rows_ = engine.full_rows(key.public_key().bits);
  prepared.exponent_hash_ = Digest(Hash::kSha256, {key.d().ToBytes(key.public_key().bytes())});
  BIREME_ASSIGN_OR_RETURN(prepared.root_, engine.PrepareRoot(key.factors()));

  Batch trial(1, key.factors().n.words().size());
  trial.row(0)[0] = 2;  // Blinding makes it a random number.
  Blinder blinder(SystemRandom);
  if (!prepared.root_->Run(trial, blinder).front().ok()) {
    return InvalidArgumentError("a trial operation failed: either the key is damaged (a factor is ",
                                "not prime) or engine ", engine.name(),
                                " is faulty; `openssl pkey -check` tells which");
  }
  return prepared;
}

}  // namespace bireme
