#include "service/server/reloader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "service/base/process.h"
#include "service/server/signals.h"
#include "service/server/store/purposes.h"

namespace bireme {
namespace {

constexpr size_t kMostLines = 20;

std::vector<std::string> FirstFew(std::vector<std::string> lines, std::string_view what) {
  if (lines.size() <= kMostLines) return lines;
  lines[kMostLines] = Concat("and ", lines.size() - kMostLines, " more ", what);
  lines.resize(kMostLines + 1);
  return lines;
}

std::vector<std::string> Describe(const std::vector<Status>& problems) {
  std::vector<std::string> lines;
  std::ranges::transform(problems, std::back_inserter(lines), &Status::message);
  return FirstFew(std::move(lines), "problems");
}

}  // namespace

Reloader::Reloader(Flags flags, Config config, FileWatch watch, const Engine& engine)
    : flags_(std::move(flags)),
      fixed_(config.fixed),
      config_(std::move(config)),
      watch_(std::move(watch)),
      loader_(engine, fixed_.weak) {}

Status Reloader::Start() {
  Snapshot first = Build(Reading::kFirst);
  if (!problems_.empty()) {
    return {problems_[0].code(), fmt::format("{}", fmt::join(Describe(problems_), "\nbireme: "))};
  }
  if (first.keys->all().empty()) {
    return NotFoundError(
        config_.key_dir.value_or(""),
        " holds no .pem, .der, .key, .p12, .pfx or .jwk file; make one with `bireme keygen`");
  }
  current_.Set(std::move(first));
  return {};
}

void Reloader::Reload() {
  problems_.clear();
  watch_ = {};
  ReadConfigAgain();
  Snapshot next = Build(Reading::kAgain);
  ++next.reloads;
  next.problems = problems_.size();

  const std::shared_ptr<const Snapshot> before = current_.Get();
  current_.Set(next);
  for (const std::string& line : FirstFew(ChangesBetween(*before->keys, *next.keys), "changes")) {
    LogInfo(line);
  }
  for (const std::string& line : Describe(problems_)) LogError("not reloaded: " + line);
  LogInfo(Concat("reloaded; keys: ", next.keys->all().size(), ", callers: ", next.callers->size(),
                 ", problems: ", next.problems));
}

void Reloader::ReadConfigAgain() {
  // What came through a pipe cannot change.
  if (!flags_.config_file || !CheckReadable(*flags_.config_file, Reading::kAgain).ok()) return;
  watch_.Add(*flags_.config_file);
  Result<Config> read = ReadConfig(flags_);
  if (!read.ok()) {
    problems_.push_back(read.status());
    return;
  }
  config_ = *std::move(read);
  for (const std::string& setting : fixed_.Differences(config_.fixed)) {
    problems_.push_back(
        FailedPreconditionError(*flags_.config_file, ": only a restart changes ", setting));
  }
}

Snapshot Reloader::Build(Reading reading) {
  Snapshot next = *current_.Get();
  next.published = config_.published;
  UpdateCallers(next);
  UpdateCertificate(reading, next);
  UpdateClientTrust(reading, next);
  current_.Set(next);  // Keys may take long to load, and a revocation must not wait for them.
  UpdateKeys(reading, next);
  if (problems_.empty()) WarnOfUnknownKeys(*next.keys);
  return next;
}

void Reloader::UpdateCallers(Snapshot& next) {
  if (!config_.authenticates && !next.callers->authenticates()) return;
  if (!config_.authenticates) {
    problems_.push_back(FailedPreconditionError(
        flags_.config_file.value_or(""),
        " has no callers, so every call is refused: only a restart turns authentication off"));
  }
  next.callers = std::make_shared<Callers>(config_.callers, *next.callers);
}

void Reloader::UpdateCertificate(Reading reading, Snapshot& next) {
  if (fixed_.transport == Transport::kPlain || !config_.tls) return;
  const TlsSettings& settings = *config_.tls;
  std::vector paths = {settings.certificate, settings.key};
  if (settings.password_file) paths.push_back(*settings.password_file);
  LoadIfChanged(paths, reading, certificate_files_, [&]() -> Status {
    BIREME_ASSIGN_OR_RETURN(next.tls, Tls::Load(settings));
    return {};
  });
}

void Reloader::UpdateClientTrust(Reading reading, Snapshot& next) {
  // Whether certificates are asked for is fixed, and a change to that has been reported.
  const bool asks = fixed_.transport != Transport::kPlain && fixed_.transport != Transport::kTls;
  if (!asks || !config_.tls || !config_.tls->client_ca) return;
  const std::string& path = *config_.tls->client_ca;
  LoadIfChanged({path}, reading, client_ca_files_, [&]() -> Status {
    BIREME_ASSIGN_OR_RETURN(const auto authorities, ReadCertificates(path));
    next.client_trust = std::make_shared<ClientTrust>(authorities);
    return {};
  });
}

void Reloader::LoadIfChanged(const std::vector<std::string>& paths, Reading reading,
                             std::vector<FileState>& in_use, const std::function<Status()>& load) {
  std::vector<FileState> files;
  Status outcome;
  for (const std::string& path : paths) {
    files.push_back(watch_.Add(path));
    if (outcome.ok()) outcome = CheckReadable(path, reading);
  }
  if (files == in_use) return;
  if (outcome.ok()) outcome = load();
  if (!outcome.ok()) {
    problems_.push_back(outcome);
    return;
  }
  in_use = std::move(files);
  if (reading == Reading::kAgain) LogInfo(Concat("using the new ", paths.front()));
}

void Reloader::UpdateKeys(Reading reading, Snapshot& next) {
  in_folder_ = config_.key_dir ? ScanKeyFolder(*config_.key_dir, in_folder_, watch_, problems_)
                               : std::vector<FoundVersion>();
  const KeyTable plan = PlanKeys(config_, in_folder_, problems_);
  // While the server runs, its other cores are for calls.
  const size_t threads = fixed_.threads != 0 ? fixed_.threads : UsableCores();
  const KeyLoader::Options options{.threads = reading == Reading::kFirst ? threads : 1,
                                   .reading = reading,
                                   .password_file = config_.password_file,
                                   .give_up = StopWanted};
  KeyStore::Map keys = loader_.Load(plan, *next.keys, options, watch_, problems_);

  // Without callers there are no rights to get round, but an issuer of blind signatures passes on
  // whatever the public sends it.
  for (const Overreach& found : FindOverreach(keys)) {
    if (next.callers->authenticates() || found.method == Method::kBlindSign) {
      keys[found.key].policy.methods.erase(found.method);
      problems_.push_back(found.explanation);
    } else {
      LogWarning(found.explanation.message());
    }
  }
  next.keys = std::make_shared<KeyStore>(std::move(keys));
}

void Reloader::WarnOfUnknownKeys(const KeyStore& keys) const {
  std::vector<std::string> lines;
  for (const auto& [name, caller] : config_.callers) {
    for (const std::string& key : caller.rights.Names()) {
      if (keys.Find(key) != nullptr) continue;
      lines.push_back(Concat(caller.origin, ": caller \"", name, "\" has rights to key \"", key,
                             "\", but no key has that name"));
    }
  }
  for (const std::string& line : FirstFew(std::move(lines), "such rights")) LogWarning(line);
}

}  // namespace bireme
