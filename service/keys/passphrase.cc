#include "service/keys/passphrase.h"

#include <openssl/evp.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "service/base/file.h"

namespace bireme {
namespace {

constexpr size_t kMaxPassphraseBytes = 1023;  // libcrypto's limit.

Result<SecretBytes> FirstLineOf(const std::string& path) {
  BIREME_ASSIGN_OR_RETURN(SecretBytes line, ReadStart(path, kMaxPassphraseBytes + 2));
  line.erase(std::ranges::find(line, '\n'), line.end());
  if (!line.empty() && line.back() == '\r') line.pop_back();
  if (line.size() > kMaxPassphraseBytes) {
    return InvalidArgumentError("the first line of ", path, " is too long for a passphrase, which ",
                                "has at most ", kMaxPassphraseBytes, " bytes");
  }
  return line;
}

Result<SecretBytes> AskOnTerminal(const std::string& key_file) {
  if (isatty(STDIN_FILENO) == 0 && isatty(STDERR_FILENO) == 0) {
    return InvalidArgumentError(
        "the key is encrypted, and there is no terminal to ask for its passphrase; "
        "pass --password-file FILE");
  }
  SecretBytes line(kMaxPassphraseBytes + 1);
  const std::string prompt = "Passphrase for " + key_file + ": ";
  if (EVP_read_pw_string(reinterpret_cast<char*>(line.data()), kMaxPassphraseBytes, prompt.c_str(),
                         /*verify=*/0) != 0) {
    return CancelledError("no passphrase was given; type it, or pass --password-file FILE");
  }
  line.erase(std::ranges::find(line, '\0'), line.end());
  return line;
}

}  // namespace

PassphraseSource PassphraseFrom(const std::optional<std::string>& password_file) {
  if (!password_file) return AskOnTerminal;
  return [path = *password_file, line = std::make_shared<std::optional<Result<SecretBytes>>>()](
             const std::string& /*key_file*/) {
    return line->has_value() ? **line : line->emplace(FirstLineOf(path));
  };
}

}  // namespace bireme
