#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "base/status.h"

struct sqlite3;
struct sqlite3_stmt;

namespace usage_adapter {

// One SQLite connection, for one thread at a time. A damaged file gives DataLoss, and one that
// another writer holds for too long gives Conflict.
class Database {
 public:
  struct Blob {
    std::string_view bytes;
  };
  using Argument = std::variant<int64_t, double, std::string_view, Blob>;

  // Valid during the callback that is given it.
  struct Row {
    bool IsNull(int column) const;
    int64_t Integer(int column) const;
    double Real(int column) const;
    std::string_view Bytes(int column) const;

    sqlite3_stmt* statement;
  };
  using OnRow = std::function<absl::Status(const Row&)>;

  enum class Access {
    kWrite,
    kRead,
    // It reads without SQLite's shared memory, for which a folder may have no room or give no
    // right. So it is for a file that nobody is writing.
    kReadAlone,
  };

  // Opening, and closing again, changes nothing in a file that exists.
  static absl::StatusOr<Database> Open(const std::string& path, Access access);
  // A database in SQLite's temporary folder, which is gone once it is closed.
  static absl::StatusOr<Database> OpenScratch();

  // `sql` is one statement, and a literal: it is compiled once and kept.
  absl::Status Run(const char* sql, std::initializer_list<Argument> arguments = {},
                   const OnRow& on_row = {});
  // The first column of the first row, or `otherwise`.
  absl::StatusOr<int64_t> Integer(const char* sql, std::initializer_list<Argument> arguments = {},
                                  int64_t otherwise = 0);
  // All of `work`, or none of it.
  absl::Status InTransaction(const std::function<absl::Status()>& work);
  // Replaces all that `other` holds with all that this does, in one transaction of each.
  absl::Status CopyTo(Database& other);
  // Whether closing folds the write-ahead log into the file, which a damaged one must be spared.
  void SetCheckpointOnClose(bool checkpoint);

 private:
  struct Closer {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  static absl::StatusOr<Database> Connect(const std::string& name, int flags);
  absl::Status LastError() const;

  std::unique_ptr<sqlite3, Closer> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Closer>> statements_;
};

// Whether a file that begins with `start` is one of SQLite's.
inline bool IsDatabase(std::string_view start) { return start.starts_with("SQLite format 3"); }

}  // namespace usage_adapter
