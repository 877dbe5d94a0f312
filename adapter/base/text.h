#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace usage_adapter {

std::string Lowercase(std::string_view text);
bool EqualsIgnoringCase(std::string_view a, std::string_view b);
std::string_view Trim(std::string_view text);
std::string_view WithoutByteOrderMark(std::string_view text);
// A finite decimal number, with nothing before or after it.
std::optional<double> ParseNumber(std::string_view text);

// Appends to a text that may grow to `most` bytes. A large one is given all that room at once,
// since pages cost nothing until they are written, and a copy would need twice the memory.
void AppendWithin(size_t most, std::string_view bytes, std::string& text);

// The parts between separators, leaving out empty ones.
std::vector<std::string> Split(std::string_view text, char separator);
std::string Join(std::span<const std::string> words, std::string_view separator = ", ");

// Up to eight distinct words in order, then how many more there are.
std::string ListSome(std::vector<std::string> words);

// Outside text made fit for a message: one line, cut short if it is long.
std::string Excerpt(std::string_view text, size_t most = 300);

// A string in double quotes, with C's escapes.
std::string Quoted(const std::string& text);

size_t EditDistance(std::string_view from, std::string_view to);

// The candidate that takes the fewest edits to reach from `word`.
std::string Nearest(std::string_view word, std::span<const std::string> candidates);

using TextRow = std::vector<std::string>;

// Aligns cells for a terminal, which none of them can reach with a control code.
class ColumnWidths {
 public:
  // Every row has to be measured before the first line is set.
  void Measure(const TextRow& row);
  std::string Line(const TextRow& row, std::string_view indent = "") const;

 private:
  std::vector<size_t> widths_;
};

std::string AlignColumns(const std::vector<TextRow>& rows, std::string_view indent = "");

// `text` broken at spaces into lines of about 100 characters, each starting with `prefix`.
std::string Wrap(std::string_view text, std::string_view prefix = "");

}  // namespace usage_adapter
