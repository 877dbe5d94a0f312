#include <algorithm>

#include "base/text.h"

namespace usage_adapter {
namespace {

size_t CharactersIn(std::string_view text) {
  return static_cast<size_t>(
      std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

}  // namespace

std::string AlignColumns(std::vector<TextRow> rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (TextRow& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = Excerpt(row[i]);
      widths[i] = std::max(widths[i], CharactersIn(row[i]));
    }
  }
  std::string text;
  for (const TextRow& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      line += row[i] + std::string(widths[i] - CharactersIn(row[i]) + 3, ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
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

}  // namespace usage_adapter
