// The commands of `bireme` and their options. main.cc reads the command line; each command has a
// file of its own.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "clients/cli/key_holder.h"

namespace bireme::cli {

// What the chosen command will do, once the whole command line has been accepted.
using Action = std::function<Status()>;

struct KeygenOptions {
  KeyShape shape;
  Weak weak = Weak::kRefuse;
  std::string out;
  bool encrypt = false;  // A password file implies it.
  std::optional<std::string> password_file;
};
Status Keygen(const KeygenOptions& options);

struct KeyFolderOptions {
  std::string folder;
  std::string name;  // NAME or NAME/VERSION, as the command takes it.
  std::optional<std::string> password_file;
  bool json = false;
};
Status ListFolderKeys(const KeyFolderOptions& options);
enum class VersionChange : uint8_t { kPromote, kDisable, kEnable, kDestroy };
Status ChangeVersion(VersionChange change, const KeyFolderOptions& options);

struct NewVersionOptions : KeyFolderOptions {
  std::optional<size_t> bits;
  std::optional<size_t> primes;
  std::optional<Variant> variant;
  Weak weak = Weak::kRefuse;
  bool encrypt = false;     // A password file implies it,
  bool no_encrypt = false;  // unless this is set.
  bool store_password = false;
};
// With `rotate` the key must exist, and the new version has the present one's shape by default.
Status GenerateVersion(const NewVersionOptions& options, bool rotate);
Status ImportVersion(const NewVersionOptions& options, const std::string& path);

struct PubkeyOptions {
  KeyOptions key;
  PublicKeyFormat format = PublicKeyFormat::kPem;
  bool chain = false;  // Its certificates, in place of the key.
};
Status Pubkey(const PubkeyOptions& options);

struct OperationOptions {
  KeyOptions key;
  SchemeOptions scheme;
  std::string input;
  std::optional<Bytes> digest;  // In place of the input, for signing.
  std::string out = "-";
  bool show_version = false;
};
Status Sign(const OperationOptions& options);
Status Decrypt(const OperationOptions& options);

struct JwtOptions {
  OperationOptions signing;  // Its input is the claims.
  std::string algorithm = "RS256";
  std::string type = "JWT";           // If empty, the header has none.
  std::optional<std::string> key_id;  // Likewise. Default: the key's thumbprint.
  std::optional<std::chrono::seconds> lifetime;
};
std::vector<std::string> JwtAlgorithms();
Status Jwt(const JwtOptions& options);

struct JwksOptions {
  std::vector<std::string> names;
  ServerOptions server;
  std::vector<std::string> private_files;
  std::optional<std::string> password_file;
  std::vector<std::string> public_files;
  Weak weak = Weak::kRefuse;
};
Status Jwks(const JwksOptions& options);

struct BenchOptions {
  std::vector<std::string> engines;  // Default: the fastest or the server's, and OpenSSL.
  std::vector<size_t> bits = {2048, 3072, 4096};
  std::vector<size_t> primes;  // Default: the fewest that the variant has.
  std::vector<Variant> variants;
  size_t exponent_bits = 0;  // These two as in KeyShape, for the variants that have them.
  std::vector<Word> exponents;
  std::vector<size_t> batches = {0};  // 0 is enough to fill the engine.
  size_t threads = 0;                 // 0 if not given.
  GpuOptions gpu;
  bool mesh = false;  // Whether the GPU engines take Pearson's mesh kernel.
  double seconds = 1;
  Weak weak = Weak::kRefuse;
  std::optional<std::string> key;  // Measures a service, with this key's shape.
  ServerOptions server;
  bool json = false;
};
Status Bench(const BenchOptions& options);

Status Doctor(bool json);

struct StatusOptions {
  ServerOptions server;
  bool health_only = false;
  bool json = false;
};
Status ShowStatus(const StatusOptions& options);

// `expires` is a time as TOML writes it.
Status Token(const std::string& out, const std::optional<std::string>& expires);

struct CertsOptions {
  std::string out;
  std::vector<std::string> hosts;
  std::vector<std::string> callers = {"client"};
};
// Each returns what is wrong with the argument, or nothing.
std::string HostProblem(const std::string& host);
std::string CallerProblem(const std::string& caller);
Status Certs(const CertsOptions& options);

}  // namespace bireme::cli
