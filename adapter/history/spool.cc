#include "history/spool.h"

namespace usage_adapter {
namespace {

constexpr std::string_view kContext = "a temporary file (TMPDIR chooses its folder)";

}  // namespace

absl::StatusOr<Spool> Spool::Open() {
  Spool spool;
  ASSIGN_OR_RETURN(spool.database_, WithContext(kContext, Database::OpenScratch()));
  for (const char* statement : {"PRAGMA journal_mode = OFF", "PRAGMA secure_delete = OFF", "BEGIN",
                                "CREATE TABLE chunks (key BLOB, bytes BLOB)"})
    RETURN_IF_ERROR(WithContext(kContext, spool.database_.Run(statement)));
  return spool;
}

std::string Spool::KeyOf(std::string_view name, Millis time) {
  return fmt::format("{}{}{:07}", name, '\0', time / kDayMs);
}

absl::Status Spool::Add(std::string_view key, std::string_view bytes) {
  ++size_;
  return WithContext(kContext, database_.Run("INSERT INTO chunks VALUES (?, ?)",
                                             {Database::Blob{key}, Database::Blob{bytes}}));
}

absl::Status Spool::ForEach(const OnChunk& visit) {
  // With an index only the keys are sorted, and the bytes are not written again.
  RETURN_IF_ERROR(
      WithContext(kContext, database_.Run("CREATE INDEX IF NOT EXISTS in_order ON chunks (key)")));
  absl::Status visited;
  const absl::Status read = database_.Run(
      "SELECT key, bytes FROM chunks ORDER BY key, rowid", {},
      [&](const Database::Row& row) { return visited = visit(row.Bytes(0), row.Bytes(1)); });
  return visited.ok() ? WithContext(kContext, read) : visited;
}

}  // namespace usage_adapter
