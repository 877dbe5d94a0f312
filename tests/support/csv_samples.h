#pragma once

#include <string>

#include "history/csv_files.h"
#include "support/fake_clock.h"
#include "support/temp_folder.h"

namespace usage_adapter {

inline absl::StatusOr<ImportCounts> ImportCsv(HistoryWriter& writer, const std::string& text,
                                              bool replace = false) {
  const TempFolder folder;
  ASSIGN_OR_RETURN(Input input, Input::Open(folder.Write("f", text)));
  ASSIGN_OR_RETURN(CsvImport import, CsvImport::Read(input, {}));
  return writer.Import(std::bind_front(&CsvImport::ForEachPart, &import), replace);
}

inline absl::Status ImportCsv(const std::string& history, const std::string& text) {
  const FakeClock clock;
  ASSIGN_OR_RETURN(HistoryWriter writer, HistoryWriter::Open(history, clock));
  return ImportCsv(writer, text).status();
}

}  // namespace usage_adapter
