#include <algorithm>
#include <set>

#include "base/csv.h"
#include "base/text.h"
#include "history/csv_files.h"
#include "model/recorded.h"

namespace usage_adapter {
namespace {

// The length of the prefix of a column that holds a label of any key, or 0.
size_t PrefixOf(std::string_view name) {
  for (const std::string_view prefix : {kPodLabelPrefix, kResultLabelPrefix}) {
    if (name.size() > prefix.size() && Lowercase(name).starts_with(prefix)) return prefix.size();
  }
  return 0;
}

TextRow NamesIn(std::string_view line, char delimiter) {
  TextRow names;
  CsvReader reader(delimiter, [&](const TextRow& row) {
    for (const std::string& cell : row) {
      const std::string name(Trim(cell));
      // The case of a label's own key matters.
      const size_t prefix = PrefixOf(name);
      names.push_back(prefix == 0 ? Lowercase(name)
                                  : Lowercase(name.substr(0, prefix)) + name.substr(prefix));
    }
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
    return std::ranges::all_of(
        known, [&](const std::string& name) { return columns.PositionOf(name) != kAbsent; });
  });
  if (!is_header) return std::nullopt;

  known.insert(known.end(), kLabelColumns.begin(), kLabelColumns.end());
  known.insert(known.end(), kSpanColumns.begin(), kSpanColumns.end());
  while (columns.names_.back().empty()) columns.names_.pop_back();
  std::set<std::string> seen;
  for (size_t i = 0; i < columns.names_.size(); ++i) {
    const std::string& name = columns.names_[i];
    if (name.empty()) continue;
    const bool is_label = PrefixOf(name) > 0 || std::ranges::count(kLabelColumns, name) > 0;
    if (is_label) columns.labels_.emplace(name, i);
    if (is_label || std::ranges::count(known, name) > 0) {
      if (!seen.insert(name).second)
        return BadRequest("two columns are named {}", Excerpt(name, 60));
      continue;
    }
    // To pass over a misspelt label would merge its series.
    const std::string nearest = Nearest(name, known);
    if (EditDistance(name.substr(0, 100), nearest) <= (name.size() < 5 ? 1 : 2) &&
        columns.PositionOf(nearest) == kAbsent) {
      return BadRequest("unknown column \"{}\"; the nearest is {}. Rename it or remove it",
                        Excerpt(name, 60), nearest);
    }
    columns.unknown_.push_back(Excerpt(name, 60));
  }
  return columns;
}

size_t CsvColumns::PositionOf(std::string_view column) const {
  const auto name = std::ranges::find(names_, column);
  return name == names_.end() ? kAbsent : static_cast<size_t>(name - names_.begin());
}

absl::Status CsvColumns::CheckWidth(const TextRow& row) const {
  bool fits = row.size() >= names_.size();
  for (size_t i = 0; i < row.size(); ++i) {
    fits = fits && (row[i].empty() || (i < names_.size() && !names_[i].empty()));
  }
  if (fits) return absl::OkStatus();
  return BadRequest("the row's {} cells do not fit the header's {} columns", row.size(),
                    std::ssize(names_) - std::ranges::count(names_, ""));
}

}  // namespace usage_adapter
