#include "base/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "base/json.h"

namespace usage_adapter {
namespace {

absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }

// The size of a C1 control, a line separator, a change of writing direction or a noncharacter,
// which terminals obey and YAML refuses; else 0.
size_t WideControlAt(std::string_view text) {
  const auto within = [&](std::string_view first, std::string_view last) {
    const std::string_view start = text.substr(0, first.size());
    return start >= first && start <= last ? first.size() : 0;
  };
  return within("\xC2\x80", "\xC2\x9F") + within("\xE2\x80\xA8", "\xE2\x80\xAE") +
         within("\xEF\xBF\xBE", "\xEF\xBF\xBF") + within("\xE2\x81\xA6", "\xE2\x81\xA9");
}

size_t CharactersIn(std::string_view text) {
  return static_cast<size_t>(
      std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

}  // namespace

size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

std::string Lowercase(std::string_view text) { return absl::AsciiStrToLower(ToAbsl(text)); }

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, absl::ascii_tolower, absl::ascii_tolower);
}

std::string_view Trim(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(ToAbsl(text));
  return {trimmed.data(), trimmed.size()};
}

std::string_view WithoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

std::optional<double> ParseNumber(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::vector<std::string> Split(std::string_view text, char separator) {
  return absl::StrSplit(ToAbsl(text), separator, absl::SkipEmpty());
}

std::string Join(std::span<const std::string> words, std::string_view separator) {
  return absl::StrJoin(words, ToAbsl(separator));
}

std::string ListSome(std::vector<std::string> words) {
  constexpr size_t kMost = 8;
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  if (words.size() <= kMost) return Join(words);
  return fmt::format("{} and {} more", Join(std::span(words).first(kMost)), words.size() - kMost);
}

std::string Excerpt(std::string_view text, size_t most) {
  text = Trim(text);
  std::string line = AsUtf8(text.substr(0, most));
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] >= ' ' && line[i] <= '~') continue;
    if (absl::ascii_iscntrl(static_cast<unsigned char>(line[i]))) {
      line[i] = ' ';
    } else if (const size_t size = WideControlAt(std::string_view(line).substr(i))) {
      line.replace(i, size, " ");
    }
  }
  if (text.size() > most) line += "...";
  return line;
}

std::string Nearest(std::string_view word, std::span<const std::string> candidates) {
  const std::string lower = Lowercase(word.substr(0, 100));
  const auto nearest = std::ranges::min_element(candidates, {}, [&](const std::string& candidate) {
    return EditDistance(lower, Lowercase(candidate));
  });
  return nearest == candidates.end() ? "" : *nearest;
}

std::string Quoted(const std::string& text) { return '"' + absl::CEscape(text) + '"'; }

void ColumnWidths::Measure(const TextRow& row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (size_t i = 0; i < row.size(); ++i)
    widths_[i] = std::max(widths_[i], CharactersIn(Excerpt(row[i])));
}

std::string ColumnWidths::Line(const TextRow& row, std::string_view indent) const {
  std::string line(indent);
  for (size_t i = 0; i < row.size(); ++i) {
    const std::string cell = Excerpt(row[i]);
    line.append(cell).append(widths_[i] - CharactersIn(cell) + 3, ' ');
  }
  return line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
}

std::string AlignColumns(const std::vector<TextRow>& rows, std::string_view indent) {
  ColumnWidths widths;
  for (const TextRow& row : rows) widths.Measure(row);
  std::string text;
  for (const TextRow& row : rows) text += widths.Line(row, indent);
  return text;
}

std::string Wrap(std::string_view text, std::string_view prefix) {
  constexpr size_t kWidth = 100;
  std::string lines;
  std::string line;
  for (const std::string& word : Split(Excerpt(text, 4000), ' ')) {
    if (!line.empty() && prefix.size() + line.size() + word.size() >= kWidth) {
      lines.append(prefix).append(line).append("\n");
      line.clear();
    }
    line += (line.empty() ? "" : " ") + word;
  }
  return lines.append(prefix).append(line).append("\n");
}

void AppendWithin(size_t most, std::string_view bytes, std::string& text) {
  constexpr size_t kLarge = size_t{8} << 20;
  constexpr size_t kMostReserved = size_t{1} << 30;
  if (const size_t size = text.size() + bytes.size(); size > kLarge && size > text.capacity())
    text.reserve(std::max(size, std::min(most, kMostReserved)));
  text.append(bytes);
}

}  // namespace usage_adapter
