#include <algorithm>

#include "base/csv.h"
#include "base/text.h"
#include "history/csv_files.h"

namespace usage_adapter {
namespace {

TextRow NamesIn(std::string_view line, char delimiter) {
  TextRow names;
  CsvReader reader(delimiter, [&](const TextRow& row) {
    for (const std::string& cell : row) names.push_back(Lowercase(Trim(cell)));
    std::ranges::replace(names, std::string("timestamp"), std::string("time"));
    return absl::OkStatus();
  });
  // A title need not be valid CSV.
  return reader.Feed(line).ok() && reader.Finish().ok() ? names : TextRow();
}

}  // namespace

absl::StatusOr<std::optional<CsvColumns>> CsvColumns::Read(std::string_view line) {
  std::vector<std::string> known = {"time", "metric", "value"};
  CsvColumns columns;
  const bool is_header = std::ranges::any_of(std::string_view(",;\t"), [&](char delimiter) {
    columns.delimiter_ = delimiter;
    columns.names_ = NamesIn(line, delimiter);
    return std::ranges::all_of(known, [&](const std::string& name) {
      return std::ranges::count(columns.names_, name) > 0;
    });
  });
  if (!is_header) return std::nullopt;

  known.insert(known.end(), kLabelColumns.begin(), kLabelColumns.end());
  known.insert(known.end(), kSpanColumns.begin(), kSpanColumns.end());
  while (columns.names_.back().empty()) columns.names_.pop_back();
  for (size_t i = 0; i < columns.names_.size(); ++i) {
    const std::string& name = columns.names_[i];
    if (name.empty()) continue;
    if (std::ranges::count(known, name) == 0) {
      return BadRequest("unknown column \"{}\"; the nearest is {}. Rename it or remove it",
                        Excerpt(name, 60), Nearest(name, known));
    }
    if (!columns.positions_.emplace(name, i).second) {
      return BadRequest("two columns are named {}", name);
    }
  }
  return columns;
}

std::string_view CsvColumns::Cell(const TextRow& row, std::string_view column) const {
  const auto position = positions_.find(column);
  return position == positions_.end() ? std::string_view() : row[position->second];
}

absl::Status CsvColumns::CheckWidth(const TextRow& row) const {
  bool fits = row.size() >= names_.size();
  for (size_t i = 0; i < row.size(); ++i) {
    fits = fits && (row[i].empty() || (i < names_.size() && !names_[i].empty()));
  }
  if (fits) return absl::OkStatus();
  return BadRequest("the row's {} cells do not fit the header's {} columns", row.size(),
                    positions_.size());
}

}  // namespace usage_adapter
