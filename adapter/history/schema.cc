#include <unistd.h>

#include <array>

#include "base/text.h"
#include "history/database.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

constexpr int64_t kApplicationId = 0x55414831;
constexpr int64_t kFormatVersion = 1;

// `samples` is as codec.h describes. A poll rewrites only `recent`, which is small and in one
// place; about once an hour its spans move to `days`, each under the UTC day on which it begins.
constexpr auto kSchema = std::to_array<const char*>({
    "PRAGMA application_id = 0x55414831",
    "PRAGMA user_version = 1",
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

absl::Status Create(Database& database) {
  RETURN_IF_ERROR(database.Run("PRAGMA journal_mode = WAL"));
  return database.InTransaction([&] {
    for (const char* statement : kSchema) RETURN_IF_ERROR(database.Run(statement));
    return absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<Database> OpenHistoryFile(const std::string& path, bool writable) {
  if (!writable && access(path.c_str(), R_OK) != 0) {
    if (errno != ENOENT) {
      return Unavailable("{}; run this as the user who owns it, or with sudo",
                         SystemErrorText(errno));
    }
    return NotFound("there is no such file yet; `serve` writes it, and so does `history import`");
  }
  ASSIGN_OR_RETURN(Database database, Database::Open(path, writable));
  ASSIGN_OR_RETURN(const int64_t application, database.Integer("PRAGMA application_id"));
  ASSIGN_OR_RETURN(const int64_t version, database.Integer("PRAGMA user_version"));
  if (application == kApplicationId && version > kFormatVersion) {
    return absl::FailedPreconditionError(
        fmt::format("its format version is {}, newer than this program's {}; upgrade usage-adapter",
                    version, kFormatVersion));
  }
  if (application == kApplicationId && version == kFormatVersion) return database;
  ASSIGN_OR_RETURN(const int64_t tables, database.Integer("SELECT count(*) FROM sqlite_schema"));
  if (tables > 0 || application != 0 || version != 0) {
    return absl::FailedPreconditionError("it is a database, but not a usage-adapter history");
  }
  if (!writable) return NotFound("it is empty");
  RETURN_IF_ERROR(Create(database));
  return database;
}

absl::Status PrepareToWrite(Database& database) {
  RETURN_IF_ERROR(database.Run("PRAGMA quick_check(1)", {}, [](const Database::Row& row) {
    if (row.Bytes(0) == "ok") return absl::OkStatus();
    return absl::DataLossError("it is damaged (" + Excerpt(row.Bytes(0)) + ")");
  }));
  // Safe against a crash of the process. A power cut may lose the last polls, but breaks nothing.
  RETURN_IF_ERROR(database.Run("PRAGMA synchronous = NORMAL"));
  RETURN_IF_ERROR(database.Run("PRAGMA journal_size_limit = 8388608"));
  database.SetCheckpointOnClose(true);
  return absl::OkStatus();
}

}  // namespace usage_adapter
