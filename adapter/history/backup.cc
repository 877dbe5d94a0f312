#include "history/backup.h"

#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <ranges>
#include <utility>

#include "history/schema.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

constexpr std::array kParts = {"", "-wal", "-shm", "-journal"};

// A name for a database that is removed again, with whatever SQLite keeps beside it.
class Staged {
 public:
  explicit Staged(const std::string& beside)
      : path_(fmt::format("{}.partial-{}", beside, getpid())) {
    Remove();
  }
  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;
  ~Staged() { Remove(); }

  const std::string& path() const { return path_; }

 private:
  void Remove() const {
    for (const char* part : kParts) unlink((path_ + part).c_str());
  }

  std::string path_;
};

// The history's own volume may have no room for a copy.
std::string TemporaryName() {
  const std::string folder = Environment("TMPDIR");
  return (folder.empty() ? "/tmp" : folder) + "/usage-adapter-XXXXXX";
}

// A folder that only this user can enter, which is removed once it is empty again.
absl::StatusOr<std::shared_ptr<const std::string>> MakePrivateFolder() {
  std::string path = TemporaryName();
  if (mkdtemp(path.data()) == nullptr)
    return Unavailable("cannot make a folder in TMPDIR, or else /tmp: {}", SystemErrorText(errno));
  return std::shared_ptr<const std::string>(new std::string(path), [](const std::string* made) {
    rmdir(made->c_str());
    delete made;
  });
}

absl::Status CopyInto(const std::string& history, const Staged& staged, const std::string& name) {
  ASSIGN_OR_RETURN(Database original,
                   WithContext("history " + history, OpenHistoryToRead(history)));
  RETURN_IF_ERROR(WithContext("history " + history, CheckIsWhole(original)));
  const auto copy = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(Database backup, Database::Open(staged.path(), Database::Access::kWrite));
    RETURN_IF_ERROR(original.CopyTo(backup));
    // The copy is marked as having a log, as the original is, once it has been read.
    RETURN_IF_ERROR(backup.Run("PRAGMA user_version"));
    return backup.Run("PRAGMA journal_mode = DELETE");
  };
  return WithContext("cannot write " + name, copy());
}

absl::Status Pour(Input& input, std::ostream& out, const std::string& name) {
  while (out) {
    ASSIGN_OR_RETURN(const std::string_view block, input.Take());
    if (block.empty()) break;
    out << block;
  }
  return out.flush() ? absl::OkStatus()
                     : Unavailable("cannot write {}: {}", name, SystemErrorText(errno));
}

// SQLite would fill a last page that is short with zeros.
absl::Status CheckNotCutShort(const std::string& path) {
  ASSIGN_OR_RETURN(Database database, OpenHistoryToRead(path));
  ASSIGN_OR_RETURN(
      const int64_t size,
      database.Integer("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"));
  std::error_code ignored;
  return std::cmp_less(std::filesystem::file_size(path, ignored), size)
             ? absl::DataLossError("it is damaged (its end is missing)")
             : absl::OkStatus();
}

// A copy of the backup, whole and in this program's format.
absl::StatusOr<Database> Stage(Input& backup, const Staged& staged, absl::Time now) {
  ASSIGN_OR_RETURN(const std::string_view start, backup.Peek());
  if (!start.empty() && !IsDatabase(start))
    return BadRequest(
        "{} is no backup to restore: it is not a database; for CSV, use `history import`",
        backup.name());
  if (backup.size() && FileExists(backup.name() + "-wal")) {
    // It is a history itself, and part of it is in its log.
    RETURN_IF_ERROR(CopyInto(backup.name(), staged, staged.path()));
  } else {
    std::ofstream file(staged.path(), std::ios::binary);
    RETURN_IF_ERROR(Pour(backup, file, staged.path()));
  }
  const auto open = [&]() -> absl::StatusOr<Database> {
    RETURN_IF_ERROR(CheckNotCutShort(staged.path()));
    ASSIGN_OR_RETURN(Database database, OpenHistoryToWrite(staged.path(), now));
    RETURN_IF_ERROR(PrepareToWrite(database, now));
    return database;
  };
  return WithContext(backup.name() + " is no backup to restore", open());
}

absl::StatusOr<Database> OpenToReplace(const std::string& history, bool replace, absl::Time now) {
  ASSIGN_OR_RETURN(Database database, OpenHistoryToWrite(history, now));
  RETURN_IF_ERROR(CheckIsWhole(database));
  ASSIGN_OR_RETURN(const int64_t holds_any,
                   database.Integer("SELECT EXISTS (SELECT 1 FROM series)"));
  if (holds_any != 0 && !replace)
    return Conflict("it holds samples, which would be lost; back it up, and then give --replace");
  database.SetCheckpointOnClose(true);
  return database;
}

absl::Status MoveAside(const std::string& history) {
  const std::string aside = history + kDamagedSuffix;
  if (FileExists(aside))
    return Conflict("it is damaged, and {} is in the way; move that first", aside);
  // The log goes first, since it would spoil whatever file came to have this name.
  for (const char* part : kParts | std::views::reverse) {
    if (rename((history + part).c_str(), (aside + part).c_str()) != 0 && errno != ENOENT)
      return Unavailable("cannot rename it: {}", SystemErrorText(errno));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status BackUpHistory(const std::string& history, const std::string& copy) {
  std::error_code error;
  if (FileExists(copy) &&
      !std::filesystem::is_regular_file(std::filesystem::symlink_status(copy, error))) {
    const auto write = [&](std::ofstream out) { return BackUpHistory(history, out); };
    return write(std::ofstream(copy, std::ios::binary));
  }
  if (FileExists(copy + "-wal"))
    return Conflict(
        "{} is a history that is or was in use, since it has a -wal file; choose another name",
        copy);
  const Staged staged(copy);
  RETURN_IF_ERROR(CopyInto(history, staged, copy));
  std::filesystem::rename(staged.path(), copy, error);
  return error ? Unavailable("cannot write {}: {}", copy, error.message()) : absl::OkStatus();
}

absl::Status BackUpHistory(const std::string& history, std::ostream& out) {
  const auto open_copy = [&]() -> absl::StatusOr<Input> {
    ASSIGN_OR_RETURN(const auto folder, MakePrivateFolder());
    const Staged staged(*folder + "/backup");
    RETURN_IF_ERROR(CopyInto(history, staged, staged.path()));
    return Input::Open(staged.path());
  };
  // It has no name by now, so a reader that stops early leaves nothing behind.
  ASSIGN_OR_RETURN(Input copy, open_copy());
  return Pour(copy, out, "the backup");
}

absl::StatusOr<Restored> RestoreHistory(Input& backup, const std::string& history, bool replace,
                                        absl::Time now) {
  ASSIGN_OR_RETURN(const auto folder, MakePrivateFolder());
  const Staged staged(*folder + "/backup");
  ASSIGN_OR_RETURN(Database restored, Stage(backup, staged, now));
  const auto put_in_place = [&]() -> absl::StatusOr<Restored> {
    absl::StatusOr<Database> target = OpenToReplace(history, replace, now);
    const bool is_damaged = absl::IsDataLoss(target.status());
    if (is_damaged && !replace)
      return Conflict("{}; --replace moves it aside", MessageOf(target.status()));
    if (is_damaged) {
      RETURN_IF_ERROR(MoveAside(history));
      target = OpenToReplace(history, replace, now);
    }
    RETURN_IF_ERROR(target.status());
    RETURN_IF_ERROR(restored.CopyTo(*target));
    // The log now holds the whole history.
    target->Run("PRAGMA wal_checkpoint(TRUNCATE)").IgnoreError();
    return is_damaged ? Restored::kBesideDamaged : Restored::kInPlace;
  };
  return WithContext("history " + history, put_in_place());
}

}  // namespace usage_adapter
