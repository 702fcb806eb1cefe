#include "cluster/job/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <tuple>

#include "cluster/job/stored.h"
#include "cluster/records/rejects.h"

namespace bireme::cluster {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRecordName = "job.json";
constexpr std::string_view kRefusedName = "refused";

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

Status NotAsWrittenError(const std::string& path) {
  return FailedPreconditionError(
      path, " is not as its rank wrote it, so nothing is published; run the job again, which does ",
      "that file anew, and see that nothing else writes there");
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

Status CheckRecord(const Stored& record, const Settings& settings, std::span<const Input> inputs,
                   std::span<const Checkpoint> checkpoints) {
  BIREME_RETURN_IF_ERROR(CheckSame(record.content.at("settings"), Storable(settings)));
  BIREME_RETURN_IF_ERROR(CheckSameNames(record, "/file", inputs));
  for (size_t i = 0; i < inputs.size(); ++i) {
    BIREME_RETURN_IF_ERROR(CheckStamp(record.entry(i).at("stamp"), inputs[i], checkpoints[i]));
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
  BIREME_RETURN_IF_ERROR(CheckOutIsOurs(out));
  const std::string work = Concat(out, "/", kWorkFolder);
  if (mkdir(work.c_str(), 0700) != 0 && errno != EEXIST) return SystemError("write in", out);
  BIREME_RETURN_IF_ERROR(folder->CheckWorkIsOurs());
  BIREME_ASSIGN_OR_RETURN(folder->lock_, FolderLock::Take(out));
  return folder;
}

Folder::~Folder() {
  if (!lock_) return;
  lock_->Unsign();
  if (Exists(WorkPath(kRecordName)) && !complete_) return;
  std::error_code harmless;
  fs::remove_all(WorkPath(""), harmless);
  lock_.reset();
  rmdir(WorkPath("").c_str());  // NFS keeps an open file, and so its folder.
  if (made_) rmdir(out_.c_str());
}

Status Folder::CheckWorkIsOurs() const {
  const auto check = [](const std::string& path) {
    struct stat facts{};
    // A job that is running here may have just renamed it.
    if (lstat(path.c_str(), &facts) != 0) return Status();
    if (!S_ISLNK(facts.st_mode)) return CheckOwnedAlone(facts, path);
    return FailedPreconditionError(path, " is a link, which no job made; choose another --out");
  };
  const std::string work = Concat(out_, "/", kWorkFolder);
  BIREME_RETURN_IF_ERROR(check(work));
  std::error_code shown_by_the_lock;
  for (const fs::directory_entry& entry : fs::directory_iterator(work, shown_by_the_lock)) {
    BIREME_RETURN_IF_ERROR(check(entry.path()));
  }
  return {};
}

Result<std::vector<Checkpoint>> Folder::Examine(const Settings& settings,
                                                std::span<const Input> inputs) {
  std::vector<Checkpoint> checkpoints(inputs.size());
  BIREME_ASSIGN_OR_RETURN(const std::optional<Stored> record,
                          ReadStored(WorkPath(kRecordName), "inputs"));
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
    resumed_ = same.ok();
    if (!resumed_ && !Exists(WorkPath(kRefusedName))) return OtherJobError(out_, same);
  } catch (const Json::exception&) {
    return InvalidArgumentError(WorkPath(kRecordName), " is damaged; choose another --out");
  }
  if (!resumed_) checkpoints.assign(inputs.size(), {});
  if (resumed_ && Exists(WorkPath(kManifestName))) BIREME_RETURN_IF_ERROR(Unpublish(inputs));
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
  if (lock_) BIREME_RETURN_IF_ERROR(lock_->Sign());
  for (size_t i = 0; i < inputs.size(); ++i) {
    // With no record, nothing says what such a checkpoint is of.
    if (!resumed_) unlink(PartPaths(out_, i).checkpoint.c_str());
    if (lock_ && lock_->last_run_may_be_alive()) BIREME_RETURN_IF_ERROR(Detach(i));
  }
  const auto entry = [inputs](size_t i) {
    return Json{{"file", inputs[i].name}, {"stamp", inputs[i].stamp}};
  };
  BIREME_RETURN_IF_ERROR(WriteStored(WorkPath(kRecordName), {{"settings", settings}},
                                     {.name = "inputs", .size = inputs.size(), .entry = entry}));
  unlink(WorkPath(kRefusedName).c_str());
  BIREME_RETURN_IF_ERROR(SyncFolder(WorkPath("")));
  return SyncFolder(out_);
}

Status Folder::Detach(size_t index) const {
  const PartPaths paths(out_, index);
  BIREME_ASSIGN_OR_RETURN(const Checkpoint checkpoint, ReadCheckpoint(paths));
  for (const std::string& path : {paths.output, paths.rejects}) {
    if (checkpoint.done || !Exists(path)) continue;
    const std::string copy = path + ".new";
    std::error_code error;
    if (!fs::copy_file(path, copy, fs::copy_options::overwrite_existing, error)) {
      errno = error.value();
      return SystemError("write", copy);
    }
    BIREME_ASSIGN_OR_RETURN(const HashedFile file, HashedFile::OpenToWrite(copy));
    BIREME_RETURN_IF_ERROR(file.Sync());
    BIREME_RETURN_IF_ERROR(Move(copy, path));
  }
  return {};
}

void Folder::Refuse() const {
  // Without the mark, the next job only asks for another --out.
  std::ignore = WriteFile(WorkPath(kRefusedName), {}, 0600, IfExists::kReplace);
}

Status Folder::CheckOutput(size_t index, const Checkpoint& done,
                           const Interrupted& interrupted) const {
  const std::string path = PartPaths(out_, index).output;
  BIREME_ASSIGN_OR_RETURN(HashedFile file, HashedFile::OpenInput(path));
  BIREME_ASSIGN_OR_RETURN(const bool same, file.Is(done.quick_output, interrupted));
  return same ? Status() : NotAsWrittenError(path);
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
    if (part.mark() != done[i].rejects) return NotAsWrittenError(path);
  }
  BIREME_RETURN_IF_ERROR(all.Sync());
  return all.mark();
}

Status Folder::Publish(const Settings& settings, const Keyring& keyring,
                       std::span<const Input> inputs, std::span<const Checkpoint> done,
                       const Interrupted& interrupted) {
  BIREME_RETURN_IF_ERROR(CheckWorkIsOurs());
  for (size_t i = 0; i < inputs.size(); ++i) {
    BIREME_RETURN_IF_ERROR(CheckOutput(i, done[i], interrupted));
  }
  BIREME_RETURN_IF_ERROR(CheckUnchanged(inputs));
  BIREME_RETURN_IF_ERROR(CheckAlone());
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

Status CheckOutIsOurs(const std::string& out) {
  struct stat facts{};
  return stat(out.c_str(), &facts) == 0 ? CheckOwnedAlone(facts, out) : Status();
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
