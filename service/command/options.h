// The options and exit statuses that bireme's programs share. CLI11 is slow to compile, so only a
// program's main.cc includes this.
#pragma once

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "kernels/engines.h"
#include "service/keys/strength.h"

namespace bireme {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

inline std::optional<size_t> ParseDecimal(std::string_view text) {
  size_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// A transform. CLI11's own range check lets a leading zero mean octal.
inline CLI::Validator Between(size_t low, size_t high) {
  const auto check = [=](std::string& text) {
    const std::optional<size_t> value = ParseDecimal(text);
    if (!value || *value < low || *value > high) {
      return Concat("\"", text, "\" is not a number from ", low, " to ", high);
    }
    text = std::to_string(*value);
    return std::string();
  };
  return {check, ""};
}

inline std::vector<std::string> EngineNames() {
  std::vector<std::string> names = {"auto"};
  for (const EngineEntry& entry : Engines()) names.emplace_back(entry.name);
  return names;
}

inline CLI::Option* AddEngine(CLI::App& app, std::string& engine) {
  return app
      .add_option("--engine", engine, "The arithmetic to use (default: auto, the fastest here)")
      ->check(CLI::IsMember(EngineNames()));
}

inline CLI::Option* AddThreads(CLI::App& app, size_t& threads, const std::string& description) {
  return app.add_option("--threads", threads, description)->transform(Between(1, 1024));
}

inline CLI::Option* AddPasswordFile(CLI::App& app, std::optional<std::string>& path) {
  return app
      .add_option("--password-file", path, "Its first line is the passphrase (default: ask for it)")
      ->type_name("FILE");
}

inline void AddAllowWeak(CLI::App& app, Weak& weak) {
  app.add_flag_callback(
      "--allow-weak", [&weak] { weak = Weak::kAllow; },
      "Permit keys of 512 to 2047 bits, and SHA-1 signatures");
}

// Returns the exit status if the program is to end here: after wrong usage, or after --help.
inline std::optional<int> ParseCommandLine(CLI::App& app, int argc, char** argv) {
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return Concat("bireme: ", error.what(), "\nRun with --help for the options.\n");
  });
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  return std::nullopt;
}

// Reports a failure on standard error.
inline int ExitStatus(const Status& status) {
  if (status.ok()) return 0;
  std::fprintf(stderr, "bireme: %s\n", status.message().c_str());
  return kExitFailed;
}

}  // namespace bireme
