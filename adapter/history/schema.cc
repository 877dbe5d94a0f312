#include "history/schema.h"

#include <unistd.h>

#include <array>

#include "base/text.h"
#include "history/span_store.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

constexpr int64_t kApplicationId = 0x55414831;
constexpr int64_t kFormatVersion = 2;

// `samples` is as span_store.h describes. A poll rewrites only `recent`, which is small and in one
// place; about once an hour its spans move to `days`, each under the UTC day on which it begins.
constexpr auto kFormat1 = std::to_array<const char*>({
    "PRAGMA application_id = 0x55414831",
    R"(CREATE TABLE IF NOT EXISTS series (
         id INTEGER PRIMARY KEY, metric TEXT NOT NULL, labels TEXT NOT NULL,
         estimated INTEGER NOT NULL, last_total REAL, UNIQUE (metric, labels, estimated)))",
    R"(CREATE TABLE IF NOT EXISTS days (
         series INTEGER NOT NULL, day INTEGER NOT NULL, rolled_up INTEGER NOT NULL,
         samples BLOB NOT NULL, PRIMARY KEY (series, day)))",
    "CREATE INDEX IF NOT EXISTS days_by_age ON days (rolled_up, day)",
    "CREATE TABLE IF NOT EXISTS recent (series INTEGER PRIMARY KEY, samples BLOB NOT NULL)",
    "CREATE TABLE IF NOT EXISTS checkpoints (source TEXT PRIMARY KEY, state TEXT NOT NULL)",
});

// uptime.h describes the table. It begins at a time that has surely come.
absl::Status AddFormat2(Database& database, Millis surely_past) {
  RETURN_IF_ERROR(
      database.Run("CREATE TABLE IF NOT EXISTS uptime (since INTEGER NOT NULL, until INTEGER NOT "
                   "NULL, lead INTEGER NOT NULL)"));
  RETURN_IF_ERROR(database.Run(
      "INSERT INTO uptime SELECT 0, 0, ? WHERE NOT EXISTS (SELECT 1 FROM uptime)", {surely_past}));
  return database.Run("PRAGMA user_version = 2");
}

// The clock may be wrong at this very start, so the file's own samples say how far time had come.
absl::Status MigrateFormat1(Database& database, Millis now) {
  Timeline newest;
  const auto decode = [&](const Database::Row& row) { return DecodeSpans(row.Bytes(0), newest); };
  RETURN_IF_ERROR(database.Run("SELECT samples FROM days WHERE day <= ? ORDER BY day DESC LIMIT 1",
                               {now / kDayMs}, decode));
  if (newest.empty())
    RETURN_IF_ERROR(database.Run("SELECT samples FROM recent LIMIT 1", {}, decode));
  return AddFormat2(database, newest.empty() ? now : std::min(now, newest.back().from));
}

// Whether it is a history, where the only other choice is an empty file.
absl::StatusOr<bool> IsHistory(Database& database) {
  ASSIGN_OR_RETURN(const int64_t application, database.Integer("PRAGMA application_id"));
  ASSIGN_OR_RETURN(const int64_t version, database.Integer("PRAGMA user_version"));
  if (application == kApplicationId && version > kFormatVersion) {
    return absl::FailedPreconditionError(
        fmt::format("its format version is {}, newer than this program's {}; upgrade usage-adapter",
                    version, kFormatVersion));
  }
  if (application == kApplicationId && version > 0) return true;
  ASSIGN_OR_RETURN(const int64_t tables, database.Integer("SELECT count(*) FROM sqlite_schema"));
  if (tables == 0 && application == 0 && version == 0) return false;
  return absl::FailedPreconditionError("it is a database, but not a usage-adapter history");
}

absl::StatusOr<Database> BeginReading(const std::string& path, Database::Access access) {
  ASSIGN_OR_RETURN(Database database, Database::Open(path, access));
  RETURN_IF_ERROR(database.Run("BEGIN"));
  ASSIGN_OR_RETURN(const bool is_history, IsHistory(database));
  if (!is_history) return NotFound("it is empty");
  return database;
}

// A file of format 1 cannot give its free pages back until it is rewritten. That takes room for a
// copy. Without it the file works as well, and the next start tries again.
void LetShrink(Database& database) {
  if (database.Integer("PRAGMA auto_vacuum").value_or(1) != 0) return;
  for (const char* step :
       {"PRAGMA auto_vacuum = INCREMENTAL", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"})
    database.Run(step).IgnoreError();
}

}  // namespace

absl::StatusOr<Database> OpenHistoryToRead(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) {
    if (errno != ENOENT) {
      return Unavailable("{}; run this as the user who owns it, or with sudo",
                         SystemErrorText(errno));
    }
    return NotFound("there is no such file yet; `serve` writes it, and so does `history import`");
  }
  // A writer always has that file.
  const bool may_be_written = FileExists(path + "-shm");
  absl::StatusOr<Database> database = BeginReading(path, Database::Access::kRead);
  if (may_be_written || !absl::IsUnavailable(database.status())) return database;
  return BeginReading(path, Database::Access::kReadAlone);
}

absl::StatusOr<Database> OpenHistoryToWrite(const std::string& path, absl::Time now) {
  ASSIGN_OR_RETURN(Database database, Database::Open(path, Database::Access::kWrite));
  ASSIGN_OR_RETURN(const bool is_history, IsHistory(database));
  if (is_history) return database;
  RETURN_IF_ERROR(database.Run("PRAGMA auto_vacuum = INCREMENTAL"));
  RETURN_IF_ERROR(database.Run("PRAGMA journal_mode = WAL"));
  const auto create = [&] {
    for (const char* statement : kFormat1) RETURN_IF_ERROR(database.Run(statement));
    return AddFormat2(database, absl::ToUnixMillis(now));
  };
  RETURN_IF_ERROR(database.InTransaction(create));
  return database;
}

absl::Status CheckIsWhole(Database& database) {
  return database.Run("PRAGMA quick_check(1)", {}, [](const Database::Row& row) {
    if (row.Bytes(0) == "ok") return absl::OkStatus();
    return absl::DataLossError("it is damaged (" + Excerpt(row.Bytes(0)) + ")");
  });
}

absl::Status PrepareToWrite(Database& database, absl::Time now) {
  RETURN_IF_ERROR(CheckIsWhole(database));
  // A backup is one file, with no log.
  RETURN_IF_ERROR(database.Run("PRAGMA journal_mode = WAL"));
  // Safe against a crash of the process. A power cut may lose the last polls, but breaks nothing.
  RETURN_IF_ERROR(database.Run("PRAGMA synchronous = NORMAL"));
  RETURN_IF_ERROR(database.Run("PRAGMA journal_size_limit = 8388608"));
  // Debian's default writes zeros over all that is deleted, for which a full disk has no room.
  RETURN_IF_ERROR(database.Run("PRAGMA secure_delete = FAST"));
  database.SetCheckpointOnClose(true);
  ASSIGN_OR_RETURN(const int64_t version, database.Integer("PRAGMA user_version"));
  if (version == 1)
    RETURN_IF_ERROR(
        database.InTransaction([&] { return MigrateFormat1(database, absl::ToUnixMillis(now)); }));
  LetShrink(database);
  return absl::OkStatus();
}

}  // namespace usage_adapter
