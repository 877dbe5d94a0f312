#include "model/selector.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "base/text.h"

namespace usage_adapter {
namespace {

std::optional<int64_t> ParseInteger(std::string_view text) {
  int64_t value = 0;
  if (!absl::SimpleAtoi({text.data(), text.size()}, &value)) return {};
  return value;
}

template <typename T>
void SortAndDeduplicate(std::vector<T>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(Trim(text)) {}

  absl::StatusOr<std::vector<Requirement>> ReadAll() {
    std::vector<Requirement> requirements;
    if (rest_.empty()) return requirements;
    do {
      ASSIGN_OR_RETURN(requirements.emplace_back(), ReadRequirement());
    } while (Take(","));
    if (!rest_.empty()) {
      return Expected("a comma. There are no wildcards; write a space in a value as -");
    }
    return requirements;
  }

 private:
  absl::StatusOr<Requirement> ReadRequirement() {
    const bool negated = Take("!");
    std::string key = TakeWord();
    if (key.empty()) return Expected("a key");
    if (negated) return Requirement{std::move(key), Operator::kDoesNotExist};
    if (rest_.empty() || rest_.starts_with(',')) {
      return Requirement{std::move(key), Operator::kExists};
    }
    if (Take("==") || Take("=")) return Requirement{std::move(key), Operator::kIn, {TakeWord()}};
    if (Take("!=")) return Requirement{std::move(key), Operator::kNotIn, {TakeWord()}};
    if (Take(">")) return ReadBound(std::move(key), Operator::kGreaterThan);
    if (Take("<")) return ReadBound(std::move(key), Operator::kLessThan);
    if (Take("in")) return ReadSet(std::move(key), Operator::kIn);
    if (Take("notin")) return ReadSet(std::move(key), Operator::kNotIn);
    return Expected("one of =, ==, !=, in, notin, > and <");
  }

  absl::StatusOr<Requirement> ReadBound(std::string key, Operator op) {
    const absl::Status not_a_number = Expected("a whole number");
    std::string bound = TakeWord();
    if (!ParseInteger(bound)) return not_a_number;
    return Requirement{std::move(key), op, {std::move(bound)}};
  }

  absl::StatusOr<Requirement> ReadSet(std::string key, Operator op) {
    if (!Take("(")) return Expected("values in brackets, such as (a,b)");
    Requirement requirement{std::move(key), op};
    do {
      requirement.values.push_back(TakeWord());
    } while (Take(","));
    if (!Take(")")) return Expected("a comma or a closing bracket");
    return requirement;
  }

  bool Take(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_ = Trim(rest_.substr(token.size()));
    return true;
  }

  std::string TakeWord() {
    const auto in_word = [](char c) {
      return absl::ascii_isalnum(static_cast<unsigned char>(c)) ||
             std::string_view("-_./").find(c) != std::string_view::npos;
    };
    std::string word(rest_.begin(), std::ranges::find_if_not(rest_, in_word));
    Take(word);
    return word;
  }

  absl::Status Expected(std::string_view what) const {
    const std::string place = rest_.empty() ? "its end" : fmt::format("\"{}\"", Excerpt(rest_, 40));
    return BadRequest("the selector cannot be read at {}: expected {}", place, what);
  }

  std::string_view rest_;
};

}  // namespace

bool Requirement::Matches(std::optional<std::string_view> value) const {
  if (!value) return op == Operator::kNotIn || op == Operator::kDoesNotExist;
  switch (op) {
    case Operator::kIn:
    case Operator::kNotIn:
      return std::ranges::binary_search(values, *value, std::less{}) == (op == Operator::kIn);
    case Operator::kGreaterThan:
    case Operator::kLessThan: {
      const std::optional<int64_t> number = ParseInteger(*value);
      const std::optional<int64_t> bound = ParseInteger(values.front());
      return number && (op == Operator::kGreaterThan ? number > bound : number < bound);
    }
    default:
      return op == Operator::kExists;
  }
}

std::string Requirement::ToString() const {
  const bool single = values.size() == 1;
  const std::string list = Join(values, ",");
  switch (op) {
    case Operator::kIn:
      return single ? key + "=" + list : fmt::format("{} in ({})", key, list);
    case Operator::kNotIn:
      return single ? key + "!=" + list : fmt::format("{} notin ({})", key, list);
    case Operator::kGreaterThan:
      return key + ">" + list;
    case Operator::kLessThan:
      return key + "<" + list;
    default:
      return op == Operator::kExists ? key : "!" + key;
  }
}

Selector::Selector(std::vector<Requirement> requirements) : requirements_(std::move(requirements)) {
  for (Requirement& requirement : requirements_) SortAndDeduplicate(requirement.values);
  SortAndDeduplicate(requirements_);
}

absl::StatusOr<Selector> Selector::Parse(std::string_view text) {
  ASSIGN_OR_RETURN(std::vector<Requirement> requirements, Parser(text).ReadAll());
  return Selector(std::move(requirements));
}

bool Selector::Matches(const Labels& labels) const {
  return std::ranges::all_of(requirements_, [&](const Requirement& requirement) {
    return requirement.Matches(labels.Find(requirement.key));
  });
}

std::string Selector::ToString() const {
  std::vector<std::string> terms(requirements_.size());
  std::ranges::transform(requirements_, terms.begin(), &Requirement::ToString);
  return Join(terms, ",");
}

bool IsLabelValue(std::string_view text) {
  const auto alphanumeric = [](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c));
  };
  const auto allowed = [&](char c) { return alphanumeric(c) || c == '-' || c == '_' || c == '.'; };
  return !text.empty() && text.size() <= 63 && alphanumeric(text.front()) &&
         alphanumeric(text.back()) && std::ranges::all_of(text, allowed);
}

bool IsLabelKey(const std::string& key) {
  const size_t slash = key.find('/');
  if (slash == std::string::npos) return IsLabelValue(key);
  const std::vector<std::string> parts = Split(key.substr(0, slash), '.');
  const auto is_dns_label = [](const std::string& part) { return CheckNamespaceName(part).ok(); };
  return !parts.empty() && std::ranges::all_of(parts, is_dns_label) &&
         IsLabelValue(key.substr(slash + 1));
}

absl::Status CheckNamespaceName(std::string_view name) {
  if (IsLabelValue(name) && name.find_first_of("_.") == std::string_view::npos &&
      name == Lowercase(name)) {
    return absl::OkStatus();
  }
  return BadRequest("\"{}\" cannot be a namespace: use lower-case letters, digits and dashes",
                    Excerpt(name, 100));
}

std::string SelectorSpelling(std::string_view value) {
  std::string spelling(value);
  std::ranges::replace_if(spelling, [](char c) { return c == ' ' || c == '/'; }, '-');
  return spelling;
}

bool Requirement::Accepts(std::span<const std::string_view> held) const {
  // One value is enough to satisfy `in`, and enough to fail `notin`.
  const bool otherwise = Matches(std::nullopt);
  const bool decided = std::ranges::any_of(held, [&](std::string_view value) {
    return Matches(value) != otherwise || Matches(SelectorSpelling(value)) != otherwise;
  });
  return decided != otherwise;
}

bool Selector::Mentions(std::string_view key) const {
  return std::ranges::any_of(requirements_, [&](const Requirement& term) {
    return term.key == key || (term.key == "by" && std::ranges::count(term.values, key) > 0);
  });
}

}  // namespace usage_adapter
