// How the client reports failure. It throws nothing of its own.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>

namespace bireme::client {

// gRPC's status codes. Others than these may occur.
enum class ErrorCode : uint8_t {
  kCancelled = 1,          // The server gave the call up.
  kInvalidArgument = 3,    // The input or the scheme is wrong; a failed decryption too.
  kDeadlineExceeded = 4,   // The timeout passed.
  kNotFound = 5,           // The server has no such key.
  kPermissionDenied = 7,   // The key's policy forbids the scheme.
  kResourceExhausted = 8,  // The server stayed overloaded until the timeout.
  kInternal = 13,          // A result failed its check and was withheld.
  kUnavailable = 14,       // The server is down or stopping.
};

struct Error {
  ErrorCode code;
  std::string message;  // The cause and the remedy.
};

template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  bool ok() const { return std::holds_alternative<T>(state_); }

  // Asking for what is not there throws std::bad_variant_access.
  const Error& error() const { return std::get<Error>(state_); }
  const T& operator*() const& { return std::get<T>(state_); }
  T&& operator*() && { return std::get<T>(std::move(state_)); }
  const T* operator->() const { return &**this; }

 private:
  std::variant<T, Error> state_;
};

}  // namespace bireme::client
