#include "sources/common/query_names.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace usage_adapter {
namespace {

// Each word, quoted text and other character, but for blanks and comments.
std::vector<std::string_view> TokensOf(std::string_view query) {
  const auto is_of_word = [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == ':' || c == '.';
  };
  std::vector<std::string_view> tokens;
  for (query = Trim(query); !query.empty(); query = Trim(query)) {
    const char first = query.front();
    auto size = static_cast<size_t>(std::ranges::find_if_not(query, is_of_word) - query.begin());
    if (first == '#') size = query.find('\n');
    if (first == '"' || first == '\'' || first == '`') {
      size = 1;
      while (size < query.size() && query[size] != first) size += query[size] == '\\' ? 2 : 1;
      ++size;
    }
    size = std::clamp<size_t>(size, 1, query.size());
    if (first != '#') tokens.push_back(query.substr(0, size));
    query.remove_prefix(size);
  }
  return tokens;
}

bool IsAnyOf(std::string_view token, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, Lowercase(token)) > 0;
}

}  // namespace

bool ReadsOnlyDcgm(std::string_view query) {
  const std::vector<std::string_view> tokens = TokensOf(query);
  bool names_dcgm = false;
  // While it is set, the words are labels' names.
  std::string_view closer;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view token = tokens[i];
    const std::string_view next = i + 1 < tokens.size() ? tokens[i + 1] : "";
    if (token.find("DCGM_FI_") != std::string_view::npos) {
      names_dcgm = true;
    } else if (!closer.empty()) {
      if (token == closer) closer = "";
    } else if (token == "{") {
      closer = "}";
    } else if (IsAnyOf(token, {"by", "without", "on", "ignoring", "group_left", "group_right"})) {
      if (next == "(") closer = ")";
    } else if (absl::ascii_isalpha(static_cast<unsigned char>(token.front())) &&
               token.find('.') == std::string_view::npos &&
               !IsAnyOf(next, {"(", "by", "without"}) &&
               !IsAnyOf(token, {"and", "or", "unless", "bool", "offset"})) {
      return false;
    }
  }
  return names_dcgm;
}

}  // namespace usage_adapter
