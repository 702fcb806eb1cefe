// What each thread has just failed to do with a key.
//
// When a padded operation fails, OpenSSL's pkcs11 engine at once tries it again as a bare one.
// That would wait for a silent server twice, and ask for a right that the caller does not need.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <thread>

#include "clients/pkcs11/base/cryptoki.h"
#include "clients/pkcs11/rpc/directory.h"

namespace bireme::pkcs11 {

// Thread-safe.
class LastFailures {
 public:
  void Note(std::string_view key, CK_RV code);
  // Returns this thread's failure, if it was with that key and within a second, and forgets it.
  std::optional<CK_RV> Take(std::string_view key);

 private:
  struct Entry {
    std::string key;
    CK_RV code;
    Deadline expiry;
  };

  std::map<std::thread::id, Entry> entries_;
};

// Whether the servers could not take the call, whatever it asked for.
bool IsUnanswered(CK_RV code);

}  // namespace bireme::pkcs11
