#include "history/csv_rows.h"

#include <algorithm>
#include <set>

#include "base/csv.h"
#include "base/text.h"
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

absl::StatusOr<std::optional<CsvColumns>> CsvColumns::Read(std::string_view line,
                                                           const CsvLayout& layout) {
  TextRow known = layout.required;
  CsvColumns columns;
  const bool is_header = std::ranges::any_of(std::string_view(",;\t"), [&](char delimiter) {
    columns.delimiter_ = delimiter;
    columns.names_ = NamesIn(line, delimiter);
    return std::ranges::all_of(
        known, [&](const std::string& name) { return columns.PositionOf(name) != kAbsent; });
  });
  if (!is_header) return std::nullopt;

  known.insert(known.end(), layout.labels.begin(), layout.labels.end());
  known.insert(known.end(), layout.optional.begin(), layout.optional.end());
  while (columns.names_.back().empty()) columns.names_.pop_back();
  std::set<std::string> seen;
  for (size_t i = 0; i < columns.names_.size(); ++i) {
    const std::string& name = columns.names_[i];
    if (name.empty()) continue;
    const bool is_label = (PrefixOf(name) > 0 && !layout.labels.empty()) ||
                          std::ranges::count(layout.labels, name) > 0;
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

absl::StatusOr<std::string_view> CsvRows::TakeLine() {
  ASSIGN_OR_RETURN(const std::string_view text, input_->TakeLine());
  if (text.find('\0') != std::string_view::npos)
    return BadRequest("{} is not UTF-8 text; save it as CSV UTF-8", input_->name());
  return ++line_ == 1 ? WithoutByteOrderMark(text) : text;
}

absl::StatusOr<CsvRows> CsvRows::Open(Input& input, const CsvLayout& layout) {
  constexpr size_t kLongestTitle = 100;
  CsvRows rows(input);
  rows.telling_column_ = layout.required.at(1);
  while (rows.line_ < kLongestTitle) {
    ASSIGN_OR_RETURN(const std::string_view text, rows.TakeLine());
    ASSIGN_OR_RETURN(std::optional<CsvColumns> columns,
                     WithContext(fmt::format("{}:{}", input.name(), rows.line_),
                                 CsvColumns::Read(text, layout)));
    if (!columns) continue;
    rows.columns_ = *std::move(columns);
    return rows;
  }
  return BadRequest("{} has no header with the columns {} and {}", input.name(),
                    Join(std::span(layout.required).first(layout.required.size() - 1)),
                    layout.required.back());
}

absl::Status CsvRows::Visit(const Visitor& visitor) {
  size_t row_began = line_ + 1;
  size_t row_began_at = input_->taken();
  const size_t telling = columns_.PositionOf(telling_column_);
  CsvReader reader(columns_.delimiter(), [&](const TextRow& row) {
    row_began = line_ + 1;
    if (std::ranges::all_of(row, &std::string::empty)) return absl::OkStatus();
    absl::Status problem = columns_.CheckWidth(row);
    // Files that are joined end to end repeat their header.
    if (problem.ok() && !EqualsIgnoringCase(row[telling], telling_column_))
      problem = visitor.on_row(row, line_);
    if (!problem.ok()) visitor.on_problem(line_, problem);
    return absl::OkStatus();
  });
  absl::Status syntax;
  for (bool goes_on = true; syntax.ok() && goes_on;) {
    if (row_began > line_) row_began_at = input_->taken();
    ASSIGN_OR_RETURN(const std::string_view text, TakeLine());
    if (text.empty()) break;
    if (row_began == line_ && Trim(text).empty()) ++row_began;
    syntax = input_->taken() - row_began_at > Input::kBlock
                 ? BadRequest("a quotation is never closed")
                 : reader.Feed(text);
    if (visitor.goes_on) {
      ASSIGN_OR_RETURN(goes_on, visitor.goes_on(line_));
    }
  }
  // The end of the file counted as a line.
  --line_;
  if (syntax.ok()) syntax = reader.Finish();
  if (!syntax.ok()) visitor.on_problem(row_began, syntax);
  return absl::OkStatus();
}

}  // namespace usage_adapter
