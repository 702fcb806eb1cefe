// The command line of `bireme key`. CLI11 is slow to compile, so only main.cc includes this.
#pragma once

#include <memory>
#include <string>

#include "clients/cli/commands.h"
#include "service/command/options.h"
#include "service/folder/key_name.h"

namespace bireme::cli {

inline CLI::App& AddKeyCommand(CLI::App& key, const char* name, const char* description,
                               KeyFolderOptions& options) {
  CLI::App& app = *key.add_subcommand(name, description);
  app.add_option("--key-dir", options.folder, "The folder of keys")->type_name("DIR")->required();
  return app;
}

inline CLI::App& AddNewVersion(CLI::App& key, const char* name, const char* description,
                               NewVersionOptions& options) {
  CLI::App& app = AddKeyCommand(key, name, description, options);
  app.add_option("NAME", options.name, "The key, which gets its next version")->required();
  AddPasswordFile(app, options.password_file);
  auto* const store = app.add_flag("--store-password", options.store_password,
                                   "Keep the passphrase beside the key, for a server to read");
  app.add_flag("--no-encrypt", options.no_encrypt, "Let a plain key follow an encrypted one")
      ->excludes(store);
  AddAllowWeak(app, options.weak);
  return app;
}

inline void AddGenerate(CLI::App& key, bool rotate, Action& action) {
  const auto options = std::make_shared<NewVersionOptions>();
  CLI::App& app = rotate
                      ? AddNewVersion(key, "rotate", "Add a version like the present one", *options)
                      : AddNewVersion(key, "create", "Make a key, or add a version", *options);
  const auto by_default = [rotate](const char* value) {
    return Concat(" (default: ", rotate ? "as the present version" : value, ")");
  };
  const auto add_number = [&app](const char* flag, std::optional<size_t>& number,
                                 const std::string& description) {
    return app.add_option_function<size_t>(
        flag, [&number](size_t given) { number = given; }, description);
  };
  add_number("--bits", options->bits, "The modulus's length" + by_default("2048"))
      ->transform(Between(1, 1'000'000));
  add_number("--primes", options->primes,
             "More primes sign faster" + by_default("2; 3 for multipower"))
      ->transform(Between(2, kMaxPrimes));
  AddChoice<Variant>(app, "--variant", options->variant,
                     {{"standard", Variant::kStandard}, {"multipower", Variant::kMultiPower}},
                     "The kind of key" + by_default("standard"));
  app.add_flag("--encrypt", options->encrypt, "Encrypt the key, with a passphrase typed twice")
      ->excludes("--no-encrypt");
  app.get_option("--password-file")
      ->description("Encrypt the key, with its first line as the passphrase");
  app.callback([options, rotate, &action] {
    action = [options, rotate] { return GenerateVersion(*options, rotate); };
  });
}

inline void AddImport(CLI::App& key, Action& action) {
  const auto options = std::make_shared<NewVersionOptions>();
  const auto path = std::make_shared<std::string>();
  CLI::App& app = AddNewVersion(key, "import", "Copy a key file in, as the next version", *options);
  app.add_option("FILE", *path, "A private key; - is standard input")->required();
  app.callback([options, path, &action] {
    if (*path == "-" && options->password_file == "-") {
      throw CLI::ValidationError("only one of the inputs can be standard input");
    }
    action = [options, path] { return ImportVersion(*options, *path); };
  });
}

inline void AddChange(CLI::App& key, const char* name, VersionChange change,
                      const char* description, Action& action) {
  const auto options = std::make_shared<KeyFolderOptions>();
  CLI::App& app = AddKeyCommand(key, name, description, *options);
  app.add_option("NAME/VERSION", options->name, "Such as web/2")->required();
  if (change == VersionChange::kDestroy) {
    AddPasswordFile(app, options->password_file)
        ->description("Opens an encrypted key, so that its public key is kept");
  }
  app.callback([options, change, &action] {
    if (const auto parsed = KeyName::Parse(options->name); parsed.ok() && !parsed->version) {
      throw CLI::ValidationError(
          Concat("name a version, as in ", options->name, "/1; `bireme key list` shows them"));
    }
    action = [options, change] { return ChangeVersion(change, *options); };
  });
}

inline void AddList(CLI::App& key, Action& action) {
  const auto options = std::make_shared<KeyFolderOptions>();
  CLI::App& app = AddKeyCommand(key, "list", "Show each version's state and fingerprint", *options);
  app.add_option("NAME", options->name, "One key, or NAME/VERSION (default: all)");
  AddPasswordFile(app, options->password_file)
      ->description("Opens encrypted keys, for their fingerprints");
  app.add_flag("--json", options->json, "Print JSON");
  app.callback([options, &action] { action = [options] { return ListFolderKeys(*options); }; });
}

inline void AddKeyCommands(CLI::App& bireme, Action& action) {
  using enum VersionChange;
  CLI::App& key = *bireme.add_subcommand("key", "Manage the keys in a server's folder");
  key.require_subcommand(1);
  AddGenerate(key, /*rotate=*/false, action);
  AddImport(key, action);
  AddGenerate(key, /*rotate=*/true, action);
  AddChange(key, "promote", kPromote, "Make a version the primary one", action);
  AddChange(key, "disable", kDisable, "Stop a version from signing and decrypting", action);
  AddChange(key, "enable", kEnable, "Let a disabled version serve again", action);
  AddChange(key, "destroy", kDestroy, "Delete a disabled version's private key for good", action);
  AddList(key, action);
}

}  // namespace bireme::cli
