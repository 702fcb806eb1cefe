#include "clients/cli/key_holder.h"

#include <utility>

#include "clients/cli/output.h"
#include "clients/cli/served.h"
#include "kernels/engines.h"
#include "service/rsa/operation.h"

namespace bireme::cli {
namespace {

class LocalKey final : public KeyHolder {
 public:
  LocalKey(std::unique_ptr<Engine> engine, PreparedKey key, std::vector<Bytes> certificates,
           Weak weak)
      : engine_(std::move(engine)),
        key_(std::move(key)),
        certificates_(std::move(certificates)),
        weak_(weak) {}

  Result<PublicKey> GetPublicKey() const override { return key_.public_key(); }
  Result<PublicKey> PinVersion() override { return GetPublicKey(); }
  Result<std::vector<Bytes>> GetCertificates() const override { return certificates_; }

  Result<Output> Perform(const SchemeOptions& options, ByteView input) const override {
    BIREME_ASSIGN_OR_RETURN(const Scheme scheme, Scheme::From(options));
    BIREME_RETURN_IF_ERROR(scheme.CheckFor(key_.public_key(), weak_));
    BIREME_ASSIGN_OR_RETURN(SecretBytes bytes, bireme::Perform(key_, scheme, input));
    return Output{.bytes = std::move(bytes)};
  }

 private:
  std::unique_ptr<Engine> engine_;
  PreparedKey key_;
  std::vector<Bytes> certificates_;
  Weak weak_;
};

}  // namespace

Result<PrivateKey> LoadKeyFile(const std::string& path, const PassphraseSource& passphrase,
                               Weak weak) {
  BIREME_ASSIGN_OR_RETURN(PrivateKey key, ReadPrivateKey(path, passphrase, weak));
  for (const std::string& warning : key.warnings()) Warn(Concat(path, ": ", warning));
  return key;
}

Result<std::unique_ptr<KeyHolder>> OpenKey(const KeyOptions& options) {
  if (!options.file) return OpenServedKey(options.server, options.name.value_or(""));
  const std::string& path = *options.file;
  // For one operation there is nothing to measure, and starting a GPU takes longer than it would
  // save.
  GpuOptions gpu = options.gpu;
  gpu.gpu_from = gpu.gpu_from.value_or(GpuOptions::kNever);
  gpu.tensor_from = gpu.tensor_from.value_or(GpuOptions::kNever);
  gpu.tuning_time = {};
  BIREME_ASSIGN_OR_RETURN(auto engine, OpenEngine(options.engine, SystemRandom, gpu));
  BIREME_ASSIGN_OR_RETURN(PrivateKey key,
                          LoadKeyFile(path, PassphraseFrom(options.password_file), options.weak));
  if (options.exponent) {
    Result<PrivateKey> member = key.WithExponent(*options.exponent);
    if (!member.ok()) return About(path, member.status());
    key = *std::move(member);
  }
  Result<PreparedKey> prepared = PreparedKey::Prepare(key, *engine);
  if (!prepared.ok()) return About(path, prepared.status());
  return std::make_unique<LocalKey>(std::move(engine), *std::move(prepared), key.certificates(),
                                    options.weak);
}

}  // namespace bireme::cli
