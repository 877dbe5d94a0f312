#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"
#include "base/text.h"

namespace usage_adapter {

// One line. A cell that a spreadsheet would run as a formula gets an apostrophe before it.
std::string CsvLine(const TextRow& cells);

// Takes lines one at a time, and calls `on_row` as each row ends. It trims cells, and removes the
// apostrophe that CsvLine adds.
class CsvReader {
 public:
  using OnRow = std::function<absl::Status(const TextRow&)>;

  CsvReader(char delimiter, OnRow on_row);
  ~CsvReader();

  // The first error, ours or of `on_row`.
  absl::Status Feed(std::string_view line);
  absl::Status Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace usage_adapter
