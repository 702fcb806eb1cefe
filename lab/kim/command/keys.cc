#include "lab/kim/command/commands.h"
#include "lab/kim/file/key.h"
#include "lab/kim/scheme/symmetric.h"
#include "service/base/file.h"

namespace bireme::lab::kim {
namespace {

constexpr size_t kMaxKeyBytes = 64 << 10;
constexpr size_t kMaxMessageBytes = 1 << 20;
constexpr size_t kMaxCiphertextBytes = 2 * kMaxMessageBytes;
constexpr mode_t kPrivateMode = 0600;
constexpr mode_t kPublicMode = 0644;

enum class Need : uint8_t { kAnyKey, kPrivateKey };
using KeyUse = Status (*)(const Arguments&, const Key&, Random&);

Status AboutFile(const std::string& path, const Status& failure) {
  return About(path == "-" ? "standard input" : path, failure);
}

Result<SecretBytes> ReadWhole(const std::string& path, size_t limit) {
  BIREME_ASSIGN_OR_RETURN(SecretBytes bytes, ReadStart(path, limit + 1));
  if (bytes.size() <= limit) return bytes;
  return AboutFile(path, InvalidArgumentError("it is longer than the limit of ", limit, " bytes"));
}

KeyResult LoadKey(const std::string& path) {
  BIREME_ASSIGN_OR_RETURN(const SecretBytes file, ReadWhole(path, kMaxKeyBytes));
  KeyResult key = ParseKey(file);
  if (!key.ok()) return AboutFile(path, key.status());
  return key;
}

void WarnOf(const Key& key) {
  Warn(Concat("this ", key.scheme(), " key is for research only: ", key.Weakness()));
}

// No file is replaced, so that no slip can cost a key.
Status Save(const Arguments& arguments, ByteView bytes, mode_t mode) {
  return WriteFile(arguments.Text("--out"), bytes, mode, IfExists::kRefuse);
}

Hash ChosenHash(const Arguments& arguments) {
  return HashNamed(arguments.Text("--hash")).value_or(Hash::kSha256);
}

Result<SecretBytes> DigestOfInput(const Arguments& arguments) {
  Hasher hasher(ChosenHash(arguments));
  BIREME_RETURN_IF_ERROR(ReadInPieces(arguments.Text("--in"), [&hasher](ByteView piece) {
    hasher.Add(piece);
    return true;
  }));
  return hasher.Finish();
}

KeyResult MakeChosenKey(const Arguments& arguments, Random& random) {
  const std::string& scheme = arguments.Text("--scheme");
  const std::string& curve = arguments.Text("--curve");
  const std::string& like = arguments.Text("--like");
  const bool sized = !arguments.Text("--bits").empty();
  if (scheme.empty() == like.empty()) return InvalidArgumentError("give --scheme or --like");
  if (!curve.empty() && scheme != "ec") return InvalidArgumentError("--curve needs --scheme ec");
  if (sized && (scheme.empty() || scheme == "ec")) {
    return InvalidArgumentError("--bits needs --scheme rsa, dsa, elgamal or xtr");
  }
  const auto bits = [&](size_t otherwise) {
    return sized ? arguments.Number("--bits") : otherwise;
  };
  if (scheme == "rsa") return MakeRsaKey(bits(2048), random);
  if (scheme == "dsa") return MakeDsaKey(bits(1024), random);
  if (scheme == "elgamal") return MakeElGamalKey(bits(1024), random);
  if (scheme == "xtr") return MakeXtrKey(bits(170), random);
  if (scheme == "ec") return MakeEllipticKey(curve.empty() ? "wtls7" : curve, random);
  BIREME_ASSIGN_OR_RETURN(const auto model, LoadKey(like));
  return model->MakeAnother(random);
}

Status RunKeygen(const Arguments& arguments) {
  Random random = Random::System();
  BIREME_ASSIGN_OR_RETURN(const auto key, MakeChosenKey(arguments, random));
  WarnOf(*key);
  return Save(arguments, key->PrivateFile(), kPrivateMode);
}

Status RunPublic(const Arguments& arguments, const Key& key, Random& /*random*/) {
  return Save(arguments, key.PublicFile(), kPublicMode);
}

Status RunSign(const Arguments& arguments, const Key& key, Random& random) {
  BIREME_ASSIGN_OR_RETURN(const SecretBytes digest, DigestOfInput(arguments));
  return Save(arguments, key.Sign(digest, ChosenHash(arguments), random), kPublicMode);
}

Status RunVerify(const Arguments& arguments, const Key& key, Random& /*random*/) {
  const std::string& path = arguments.Text("--signature");
  BIREME_ASSIGN_OR_RETURN(const SecretBytes signature, ReadWhole(path, kMaxKeyBytes));
  BIREME_ASSIGN_OR_RETURN(const SecretBytes digest, DigestOfInput(arguments));
  const Status verdict = key.Verify(digest, ChosenHash(arguments), signature);
  return verdict.ok() ? Print("the signature is valid\n") : AboutFile(path, verdict);
}

Status RunEncrypt(const Arguments& arguments, const Key& key, Random& random) {
  BIREME_ASSIGN_OR_RETURN(const SecretBytes message,
                          ReadWhole(arguments.Text("--in"), kMaxMessageBytes));
  BIREME_ASSIGN_OR_RETURN(const Bytes ciphertext, key.Encrypt(message, random));
  return Save(arguments, ciphertext, kPublicMode);
}

Status RunDecrypt(const Arguments& arguments, const Key& key, Random& random) {
  const std::string& path = arguments.Text("--in");
  BIREME_ASSIGN_OR_RETURN(const SecretBytes ciphertext, ReadWhole(path, kMaxCiphertextBytes));
  const Result<Bytes> message = key.Decrypt(ciphertext, random);
  return message.ok() ? Save(arguments, *message, kPrivateMode) : AboutFile(path, message.status());
}

Status RunAgree(const Arguments& arguments, const Key& key, Random& random) {
  const size_t size = arguments.Number("--derive");
  const std::string& info = arguments.Text("--info");
  if (size == 0 && !info.empty()) return InvalidArgumentError("--info needs --derive");
  BIREME_ASSIGN_OR_RETURN(const auto peer, LoadKey(arguments.Text("--peer")));
  BIREME_ASSIGN_OR_RETURN(Bytes secret, key.Agree(*peer, random));
  if (size > 0) secret = DeriveKey(ChosenHash(arguments), secret, AsBytes(info), size);
  return Save(arguments, secret, kPrivateMode);
}

Status RunWithKey(const Arguments& arguments, Need need, KeyUse use) {
  BIREME_RETURN_IF_ERROR(
      arguments.CheckOneStandardInput({"--key", "--peer", "--signature", "--in"}));
  const std::string& path = arguments.Text("--key");
  BIREME_ASSIGN_OR_RETURN(const auto key, LoadKey(path));
  if (need == Need::kPrivateKey && !key->is_private()) {
    return AboutFile(path, InvalidArgumentError("it is a public key; give the private one"));
  }
  WarnOf(*key);
  Random random = Random::System();
  return use(arguments, *key, random);
}

Command KeygenCommand() {
  Option scheme = Option::Text("--scheme", "The kind of key");
  scheme.choices = {"rsa", "dsa", "elgamal", "ec", "xtr"};
  Option bits = Option::Number(
      "--bits", "The length of n or p; by default 2048 for rsa, 170 for xtr, and otherwise 1024", 0,
      1, 8192);
  bits.otherwise.clear();
  return {.name = "keygen",
          .help = "Make a private key",
          .options = {scheme, bits, Option::Text("--curve", "The curve; by default wtls7"),
                      Option::Text("--like", "A key whose scheme and group the new one shares"),
                      Option::Required("--out", "A new file for the key")},
          .run = RunKeygen};
}

}  // namespace

void AddKeyCommands(std::vector<Command>& commands) {
  const Option in = Option::Text("--in", "The input; - is standard input", "-");
  const Option out = Option::Text("--out", "A new file; - is standard output", "-");
  const Option hash =
      Option::OneOf("--hash", "The hash", {"sha256", "sha1", "sha224", "sha384", "sha512"});
  const auto add = [&commands](const char* name, const char* help, Need need,
                               std::vector<Option> options, KeyUse use) {
    const char* const kind =
        need == Need::kPrivateKey ? "A private key" : "A public or private key";
    options.insert(options.begin(), Option::Required("--key", kind));
    const auto run = [need, use](const Arguments& arguments) {
      return RunWithKey(arguments, need, use);
    };
    commands.push_back({.name = name, .help = help, .options = std::move(options), .run = run});
  };
  commands.push_back(KeygenCommand());
  add("public", "Write a key's public half", Need::kAnyKey, {out}, RunPublic);
  add("sign", "Sign a file", Need::kPrivateKey, {in, out, hash}, RunSign);
  add("verify", "Check a signature", Need::kAnyKey,
      {Option::Required("--signature", "The signature's file"), in, hash}, RunVerify);
  add("encrypt", "Encrypt a key or a small file", Need::kAnyKey, {in, out}, RunEncrypt);
  add("decrypt", "Decrypt a file", Need::kPrivateKey, {in, out}, RunDecrypt);
  add("agree", "Compute the secret that two EC or XTR keys share", Need::kPrivateKey,
      {Option::Required("--peer", "The other side's public key"), out,
       Option::Number("--derive", "Bytes of key to derive as in X9.63; 0 gives the secret", 0, 0,
                      kMaxMessageBytes),
       Option::Text("--info", "Public text that both sides put into the derivation"), hash},
      RunAgree);
}

}  // namespace bireme::lab::kim
