// KEY on the command line: a key file used in this process, or a key on a server.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "kernels/offload/options.h"
#include "service/rsa/scheme.h"

namespace bireme::cli {

struct KeyOptions {
  std::optional<std::string> name;  // Either this and `server`,
  std::string server;
  std::optional<std::string> file;  // or these.
  std::optional<std::string> password_file;
  std::string engine = "auto";
  GpuOptions gpu;
  Weak weak = Weak::kRefuse;
};

class KeyHolder {
 public:
  virtual ~KeyHolder() = default;
  virtual Result<PublicKey> GetPublicKey() const = 0;
  // Signs a digest, or decrypts a ciphertext.
  virtual Result<SecretBytes> Perform(const SchemeOptions& scheme, ByteView input) const = 0;
};

Result<std::unique_ptr<KeyHolder>> OpenKey(const KeyOptions& options);

}  // namespace bireme::cli
