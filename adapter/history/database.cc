#include "history/database.h"

#include <sqlite3.h>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>

#include "os/system.h"

namespace usage_adapter {
namespace {

struct Binder {
  void operator()(int64_t number) const { sqlite3_bind_int64(statement, index, number); }
  void operator()(double number) const { sqlite3_bind_double(statement, index, number); }
  void operator()(std::string_view text) const {
    sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  void operator()(Database::Blob blob) const {
    sqlite3_bind_blob64(statement, index, blob.bytes.data(), blob.bytes.size(), SQLITE_STATIC);
  }

  sqlite3_stmt* statement;
  int index;
};

}  // namespace

bool Database::Row::IsNull(int column) const {
  return sqlite3_column_type(statement, column) == SQLITE_NULL;
}
int64_t Database::Row::Integer(int column) const { return sqlite3_column_int64(statement, column); }
double Database::Row::Real(int column) const { return sqlite3_column_double(statement, column); }

std::string_view Database::Row::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement, column))};
}

void Database::Closer::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

absl::StatusOr<Database> Database::Open(const std::string& path, Access access) {
  // So that no name is taken for a URI or for ":memory:".
  const std::string file = path.starts_with('/') ? path : "./" + path;
  if (access == Access::kWrite) return Connect(file, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  if (access == Access::kRead) return Connect(file, SQLITE_OPEN_READONLY);
  const std::string uri =
      "file:" + absl::StrReplaceAll(file, {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}, {"//", "/"}});
  // A crash leaves a log, which an immutable file would be read without.
  ASSIGN_OR_RETURN(Database database,
                   Connect(uri + (FileExists(path + "-wal") ? "?vfs=unix-none" : "?immutable=1"),
                           SQLITE_OPEN_READONLY | SQLITE_OPEN_URI));
  RETURN_IF_ERROR(database.Run("PRAGMA locking_mode = EXCLUSIVE"));
  return database;
}

absl::StatusOr<Database> Database::OpenScratch() { return Connect("", SQLITE_OPEN_READWRITE); }

absl::StatusOr<Database> Database::Connect(const std::string& name, int flags) {
  sqlite3* connection = nullptr;
  const int result =
      sqlite3_open_v2(name.c_str(), &connection, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  Database database;
  database.connection_.reset(connection);
  if (result != SQLITE_OK) return database.LastError();
  sqlite3_busy_timeout(connection, 5000);
  database.SetCheckpointOnClose(false);
  return database;
}

absl::Status Database::Run(const char* sql, std::initializer_list<Argument> arguments,
                           const OnRow& on_row) {
  auto& kept = statements_[sql];
  sqlite3_stmt* statement = kept.get();
  if (statement == nullptr) {
    if (sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr) != SQLITE_OK) {
      return LastError();
    }
    kept.reset(statement);
  }
  const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
  int index = 0;
  for (const Argument& argument : arguments) std::visit(Binder{statement, ++index}, argument);
  int result = sqlite3_step(statement);
  for (; result == SQLITE_ROW; result = sqlite3_step(statement)) {
    if (on_row) RETURN_IF_ERROR(on_row(Row{statement}));
  }
  return result == SQLITE_DONE ? absl::OkStatus() : LastError();
}

absl::StatusOr<int64_t> Database::Integer(const char* sql,
                                          std::initializer_list<Argument> arguments,
                                          int64_t otherwise) {
  RETURN_IF_ERROR(Run(sql, arguments, [&](const Row& row) {
    if (!row.IsNull(0)) otherwise = row.Integer(0);
    return absl::OkStatus();
  }));
  return otherwise;
}

absl::Status Database::InTransaction(const std::function<absl::Status()>& work) {
  RETURN_IF_ERROR(Run("BEGIN IMMEDIATE"));
  absl::Status outcome = work();
  if (outcome.ok()) outcome = Run("COMMIT");
  // After some errors SQLite has rolled back already.
  if (!outcome.ok()) Run("ROLLBACK").IgnoreError();
  return outcome;
}

absl::Status Database::CopyTo(Database& other) {
  sqlite3_backup* copy =
      sqlite3_backup_init(other.connection_.get(), "main", connection_.get(), "main");
  if (copy == nullptr) return other.LastError();
  const int result = sqlite3_backup_step(copy, -1);
  sqlite3_backup_finish(copy);
  if (result == SQLITE_BUSY) return Conflict("another process is writing to it");
  return result == SQLITE_DONE ? absl::OkStatus() : other.LastError();
}

void Database::SetCheckpointOnClose(bool checkpoint) {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, checkpoint ? 0 : 1,
                    nullptr);
}

absl::Status Database::LastError() const {
  const int code = sqlite3_errcode(connection_.get());
  const std::string message = sqlite3_errmsg(connection_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    return absl::DataLossError("it is damaged (" + message + ")");
  }
  if (code == SQLITE_BUSY) return Conflict("another process is writing to it");
  const int cause = sqlite3_system_errno(connection_.get());
  return Unavailable("{}{}", message,
                     cause == 0 || code == SQLITE_FULL ? "" : " (" + SystemErrorText(cause) + ")");
}

}  // namespace usage_adapter
