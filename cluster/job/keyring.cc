#include "cluster/job/keyring.h"

#include "service/keys/weak_numbers.h"

namespace bireme::cluster {

Result<Keyring> Keyring::Load(const Job& job) {
  Keyring keyring;
  const PassphraseSource passphrase = PassphraseFrom(job.password_file);
  for (const std::string& argument : job.key_files) {
    const auto [name, path] = NamedKeyFile::Parse(argument);
    BIREME_ASSIGN_OR_RETURN(PrivateKey key, ReadPrivateKey(path, passphrase, job.weak));
    if (job.exponent) {
      Result<PrivateKey> member = key.WithExponent(*job.exponent);
      if (!member.ok()) return About(path, member.status());
      key = *std::move(member);
    }
    if (!keyring.keys.emplace(name, std::move(key)).second) {
      return InvalidArgumentError("two keys are named \"", name, "\"; give --key-file NAME=FILE");
    }
  }
  if (job.command == Command::kRewrap) {
    BIREME_ASSIGN_OR_RETURN(keyring.target, ReadEncryptionKey(job.to));
    const size_t bits = keyring.target->key.bits;
    if (!CheckKeyBits(bits, job.weak_target).ok()) {
      return InvalidArgumentError(job.to, ": the key is ", bits, " bits, too few to be safe; make ",
                                  "a longer one with `bireme keygen`, or pass --allow-weak-target");
    }
    if (job.weak_target == Weak::kRefuse &&
        IsRocaModulusVarTime(Nat::FromBytes(keyring.target->key.n, bits))) {
      return InvalidArgumentError(job.to, ": the key has the ROCA flaw (CVE-2017-15361), and can ",
                                  "be factored; make another, or pass --allow-weak-target");
    }
  }
  return keyring;
}

SecretBytes Keyring::SharedSecret() const {
  Hasher hasher(Hash::kSha512);
  for (const auto& [name, key] : keys) {
    hasher.Add(key.public_key().spki);
    for (const Factor& factor : key.factors().list) {
      hasher.Add(factor.prime.ToBytes(key.public_key().bytes()));
    }
  }
  return hasher.Finish();
}

}  // namespace bireme::cluster
