#include <algorithm>
#include <cmath>

#include <absl/strings/str_replace.h>

#include "history/csv_rows.h"

namespace usage_adapter {
namespace {

constexpr double kLargestCell = 1e15;

// Each is how some monitoring system or spreadsheet writes that it has no value.
bool SaysMissing(std::string_view text) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"", "nan", "null", "n/a", "#n/a", "na", "none"});
  return std::ranges::any_of(kWords, std::bind_front(EqualsIgnoringCase, text));
}

// Whether `text` could be digits in threes, with `mark` between.
bool IsGrouped(std::string_view text, char mark) {
  const size_t first = text.find(mark);
  if (first == 0 || first > 3 || text[0] == '0' || (text.size() - first) % 4 != 0) return false;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_place = i >= first && (i - first) % 4 == 0;
    if (is_place ? text[i] != mark : text[i] < '0' || text[i] > '9') return false;
  }
  return true;
}

char OtherMark(char mark) { return mark == '.' ? ',' : '.'; }

void DropPercentSign(std::string& text) {
  if (!text.ends_with('%')) return;
  text.pop_back();
  // Spreadsheets put one of these before the sign.
  for (const std::string_view space : {" ", "\u00A0", "\u202F"}) {
    if (text.ends_with(space)) text.resize(text.size() - space.size());
  }
}

void DropSpacesBetweenThousands(std::string& text) {
  if (text.find_first_not_of("0123456789.,") == std::string::npos) return;
  std::string spaced =
      absl::StrReplaceAll(text, {{"\u00A0", " "}, {"\u2009", " "}, {"\u202F", " "}});
  const std::string_view whole = std::string_view(spaced).substr(0, spaced.find_first_of(".,"));
  if (!IsGrouped(whole, ' ')) return;
  std::erase(spaced, ' ');
  text = spaced;
}

}  // namespace

absl::StatusOr<std::optional<CsvNumbers::Number>> CsvNumbers::Read(std::string_view cell,
                                                                   bool is_at_most_100) {
  if (cell.empty()) return std::nullopt;
  std::string text(Trim(cell));
  DropPercentSign(text);
  DropSpacesBetweenThousands(text);
  Number number;
  char decimal_mark = 0;
  const auto is_mark = [](char c) { return c == '.' || c == ','; };
  if (const auto marks = std::ranges::count_if(text, is_mark); marks > 0) {
    const size_t last = text.find_last_of(".,");
    const char mark = text[last];
    // With commas between cells, a point is surely a decimal one.
    const bool is_decimal = is_at_most_100 || (delimiter_ == ',' && mark == '.');
    if (marks == 1) {
      (!is_decimal && IsGrouped(text, mark) ? number.doubt : decimal_mark) = mark;
    } else if (IsGrouped(text, mark) ||
               IsGrouped(std::string_view(text).substr(0, last), OtherMark(mark))) {
      decimal_mark = IsGrouped(text, mark) ? OtherMark(mark) : mark;
      std::erase(text, OtherMark(decimal_mark));
    }
    std::ranges::replace(text, ',', '.');
  }
  number.value = ParseNumber(text).value_or(-1);
  if (number.value >= 0 && number.value < kLargestCell) {
    if (decimal_mark != 0) NoteDecimalMark(decimal_mark);
    return number;
  }
  if (SaysMissing(Trim(cell))) return std::nullopt;
  return BadRequest("\"{}\" is not a number of 0 or more", Excerpt(cell, 60));
}

absl::StatusOr<double> CsvNumbers::Settle(Number number) const {
  if (number.doubt == 0) return number.value;
  if (has_decimal_point_ != has_decimal_comma_) {
    const bool is_decimal = (number.doubt == '.') == has_decimal_point_;
    return is_decimal ? number.value : std::round(number.value * 1000);
  }
  std::string text = fmt::format("{:.3f}", number.value);
  std::ranges::replace(text, '.', number.doubt);
  return BadRequest(
      "\"{}\" is ambiguous, since its mark could be for thousands or for decimals; save it with no "
      "thousands separator",
      text);
}

}  // namespace usage_adapter
