#include "cluster/job/folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "cluster/job/lock.h"
#include "cluster/job/stored.h"
#include "cluster/records/rejects.h"

namespace bireme::cluster {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRecordName = "job.json";

bool Exists(const std::string& path) {
  struct stat facts{};
  return lstat(path.c_str(), &facts) == 0;
}

Status Move(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0 ? Status() : SystemError("write", to);
}

Status SyncFolder(const std::string& path) {
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some file systems have nothing to sync, and say EINVAL.
  if (folder.valid() && (fsync(folder.get()) == 0 || errno == EINVAL)) return {};
  return SystemError("write", path);
}

Status CheckStamp(const Stamp& stored, const Input& input, const Checkpoint& checkpoint) {
  if (checkpoint.damaged || stored == input.stamp) return {};
  if (stored.bytes != input.stamp.bytes || stored.ends_checksum != input.stamp.ends_checksum) {
    return FailedPreconditionError(input.path, " has changed");
  }
  if (checkpoint.done) return {};  // Its checksum will tell.
  constexpr int64_t kBillion = 1'000'000'000;
  const std::string nanoseconds =
      Concat(kBillion + stored.modified_nanoseconds % kBillion).substr(1);
  return FailedPreconditionError(
      input.path, " has changed, at least in its time (if it is a true copy, `touch -d @",
      stored.modified_seconds, ".", nanoseconds, "` restores that)");
}

Status CheckRecord(const Json& record, const Settings& settings, std::span<const Input> inputs,
                   std::span<const Checkpoint> checkpoints) {
  BIREME_RETURN_IF_ERROR(CheckSame(record.at("settings"), Storable(settings)));
  const Json& stored = record.at("inputs");
  std::vector<std::string> names;
  for (const Json& input : stored) names.push_back(input.at("file"));
  BIREME_RETURN_IF_ERROR(CheckSameNames(names, inputs));
  for (size_t i = 0; i < inputs.size(); ++i) {
    BIREME_RETURN_IF_ERROR(CheckStamp(stored[i].at("stamp"), inputs[i], checkpoints[i]));
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Folder>> Folder::Claim(const std::string& out) {
  auto folder = std::make_unique<Folder>(out);
  std::error_code shown_below;
  const fs::path path = fs::path(out + "/").parent_path();
  fs::create_directories(path.parent_path(), shown_below);
  folder->made_ = mkdir(out.c_str(), 0700) == 0;
  if (!folder->made_ && errno != EEXIST) return SystemError("make the folder", out);
  if (mkdir(folder->WorkPath("").c_str(), 0700) != 0 && errno != EEXIST) {
    return SystemError("write in", out);
  }

  const std::string lock_path = folder->WorkPath("lock");
  Descriptor lock(open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!lock.valid()) return SystemError("write in", out);
  BIREME_ASSIGN_OR_RETURN(const bool locked, TryLock(lock.get(), lock_path));
  // A job that has just ended may have removed the file that was locked.
  struct stat facts{};
  if (!locked || fstat(lock.get(), &facts) != 0 || facts.st_nlink == 0) {
    return FailedPreconditionError("another job is running in ", out,
                                   " and holds its lock; wait for it, or choose another --out");
  }
  folder->lock_ = std::move(lock);
  return folder;
}

Folder::~Folder() {
  if (!lock_.valid() || (Exists(WorkPath(kRecordName)) && !complete_)) return;
  std::error_code harmless;
  fs::remove_all(WorkPath(""), harmless);
  lock_ = Descriptor();
  rmdir(WorkPath("").c_str());  // NFS keeps an open file, and so its folder.
  if (made_) rmdir(out_.c_str());
}

Result<std::vector<Checkpoint>> Folder::Examine(const Settings& settings,
                                                std::span<const Input> inputs) {
  std::vector<Checkpoint> checkpoints(inputs.size());
  BIREME_ASSIGN_OR_RETURN(const std::optional<Json> record, ReadStored(WorkPath(kRecordName)));
  resumed_ = record.has_value();
  if (!record) {
    BIREME_RETURN_IF_ERROR(CheckFree(inputs));
    return checkpoints;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    BIREME_ASSIGN_OR_RETURN(checkpoints[i], ReadCheckpoint(PartPaths(out_, i)));
  }
  try {
    const Status same = CheckRecord(*record, settings, inputs, checkpoints);
    if (!same.ok()) return OtherJobError(out_, same);
  } catch (const Json::exception&) {
    return InvalidArgumentError(WorkPath(kRecordName), " is damaged; choose another --out");
  }
  if (Exists(WorkPath(kManifestName))) BIREME_RETURN_IF_ERROR(Unpublish(inputs));
  BIREME_RETURN_IF_ERROR(CheckFree(inputs));
  return checkpoints;
}

// A file in the folder is the job's own only if it has left the work folder.
Status Folder::Unpublish(std::span<const Input> inputs) const {
  const auto take_back = [](const std::string& published, const std::string& work) {
    return Exists(published) && !Exists(work) ? Move(published, work) : Status();
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    BIREME_RETURN_IF_ERROR(take_back(Path(inputs[i].output_name), PartPaths(out_, i).output));
  }
  return take_back(Path(kRejectsName), WorkPath(kRejectsName));
}

Status Folder::CheckFree(std::span<const Input> inputs) const {
  const auto check = [](const std::string& path) {
    if (!Exists(path)) return Status();
    return AlreadyExistsError(path, " exists, and a job overwrites nothing; choose another --out");
  };
  for (const Input& input : inputs) BIREME_RETURN_IF_ERROR(check(Path(input.output_name)));
  return check(Path(kRejectsName));
}

Status Folder::Begin(const Settings& settings, std::span<const Input> inputs) {
  Json stamps = Json::array();
  for (size_t i = 0; i < inputs.size(); ++i) {
    stamps.push_back({{"file", inputs[i].name}, {"stamp", inputs[i].stamp}});
    // With no record, nothing says what such a checkpoint is of.
    if (!resumed_) unlink(PartPaths(out_, i).checkpoint.c_str());
  }
  BIREME_RETURN_IF_ERROR(
      WriteStored(WorkPath(kRecordName), {{"settings", settings}, {"inputs", std::move(stamps)}}));
  BIREME_RETURN_IF_ERROR(SyncFolder(WorkPath("")));
  return SyncFolder(out_);
}

Result<Mark> Folder::GatherRejects(std::span<const Checkpoint> done) const {
  BIREME_ASSIGN_OR_RETURN(HashedFile all, HashedFile::OpenToWrite(WorkPath(kRejectsName)));
  BIREME_RETURN_IF_ERROR(all.Clear());
  BIREME_RETURN_IF_ERROR(all.Append(kRejectsHeader));
  std::string block(kBlockBytes, 0);
  for (size_t i = 0; i < done.size(); ++i) {
    if (done[i].rejects.bytes == 0) continue;
    const std::string path = PartPaths(out_, i).rejects;
    BIREME_ASSIGN_OR_RETURN(HashedFile part, HashedFile::OpenWritten(path));
    for (size_t count = block.size(); count == block.size();) {
      BIREME_ASSIGN_OR_RETURN(count, part.Read(block));
      BIREME_RETURN_IF_ERROR(all.Append({block.data(), count}));
    }
    if (part.mark() != done[i].rejects) {
      return FailedPreconditionError(path, " is not as its rank wrote it; run the job again");
    }
  }
  BIREME_RETURN_IF_ERROR(all.Sync());
  return all.mark();
}

Status Folder::Publish(const Settings& settings, const Keyring& keyring,
                       std::span<const Input> inputs, std::span<const Checkpoint> done) {
  // All that takes room on the disk comes first.
  BIREME_ASSIGN_OR_RETURN(const Mark rejects, GatherRejects(done));
  BIREME_RETURN_IF_ERROR(CheckFree(inputs));
  BIREME_RETURN_IF_ERROR(
      WriteManifest(WorkPath(kManifestName), settings, keyring, inputs, done, rejects));
  BIREME_RETURN_IF_ERROR(SyncFolder(WorkPath("")));  // The manifest there tells of what follows.
  for (size_t i = 0; i < inputs.size(); ++i) {
    BIREME_RETURN_IF_ERROR(Move(PartPaths(out_, i).output, Path(inputs[i].output_name)));
  }
  BIREME_RETURN_IF_ERROR(Move(WorkPath(kRejectsName), Path(kRejectsName)));
  BIREME_RETURN_IF_ERROR(SyncFolder(out_));
  BIREME_RETURN_IF_ERROR(Move(WorkPath(kManifestName), Path(kManifestName)));
  BIREME_RETURN_IF_ERROR(SyncFolder(out_));
  Tidy();
  return {};
}

Status CheckOutputNames(std::span<const Input> inputs) {
  std::map<std::string_view, std::string_view> owners = {
      {kManifestName, "the job's manifest"},
      {kRejectsName, "the job's list of rejects"},
      {kWorkFolder, "the job's work folder"}};
  for (const Input& input : inputs) {
    if (const auto [owner, is_new] = owners.emplace(input.output_name, input.path); !is_new) {
      return InvalidArgumentError(owner->second, " and ", input.path,
                                  " would have the same output name, ", input.output_name,
                                  "; rename the input, or leave it out");
    }
  }
  return {};
}

}  // namespace bireme::cluster
