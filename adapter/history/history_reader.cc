#include "history/database.h"
#include "history/history.h"

namespace usage_adapter {

absl::StatusOr<HistoryReader> HistoryReader::Open(const std::string& path) {
  HistoryReader reader;
  reader.name_ = "history " + path;
  ASSIGN_OR_RETURN(Database database,
                   WithContext(reader.name_, OpenHistoryFile(path, /*writable=*/false)));
  reader.database_ = std::make_unique<Database>(std::move(database));
  RETURN_IF_ERROR(WithContext(reader.name_, reader.database_->Run("BEGIN")));
  ASSIGN_OR_RETURN(reader.series_,
                   WithContext(reader.name_, SpanStore(*reader.database_).AllSeries()));
  return reader;
}

absl::StatusOr<Timeline> HistoryReader::Read(const StoredSeries& series, Millis from,
                                             Millis to) const {
  return WithContext(name_, SpanStore(*database_).Read(series, from, to));
}

}  // namespace usage_adapter
