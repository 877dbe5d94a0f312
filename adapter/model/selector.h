#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/shared_string.h"
#include "base/status.h"

namespace usage_adapter {

// An object's labels, packed into one string that its siblings share: a map would take 1 KiB for
// each of 30,000 pods.
class Labels {
 public:
  Labels() = default;
  using Pair = std::pair<std::string, std::string>;
  Labels(std::initializer_list<Pair> labels) : Labels(std::span(labels)) {}

  // No key may hold "=", and nothing a line break.
  explicit Labels(std::span<const Pair> labels) {
    std::string packed;
    for (const auto& [key, value] : labels) packed.append(key).append("=").append(value) += '\n';
    packed_ = packed;
  }

  std::optional<std::string_view> Find(std::string_view key) const {
    std::optional<std::string_view> found;
    ForEachPair([&](std::string_view pair) {
      if (pair.starts_with(key) && pair.substr(key.size()).starts_with('=')) {
        found = pair.substr(key.size() + 1);
      }
    });
    return found;
  }

  // Calls `visit` with each "key=value".
  template <typename Visitor>
  void ForEachPair(Visitor visit) const {
    for (std::string_view rest = packed_; !rest.empty();) {
      const size_t end = rest.find('\n');
      visit(rest.substr(0, end));
      rest.remove_prefix(end + 1);
    }
  }

  bool operator==(const Labels&) const = default;

 private:
  SharedString packed_;
};

// `=` and `==` are kIn with one value, and `!=` is kNotIn.
enum class Operator { kIn, kNotIn, kExists, kDoesNotExist, kGreaterThan, kLessThan };

// One term of a label selector.
struct Requirement {
  std::string key;
  Operator op = Operator::kIn;
  // Sorted, which Selector sees to.
  std::vector<std::string> values{};

  // `value` is absent if the object lacks the key.
  bool Matches(std::optional<std::string_view> value) const;
  // Whether an object with these values for the key, in either spelling, satisfies it.
  bool Accepts(std::span<const std::string_view> held) const;
  // Whether it has the form `key=value`.
  bool IsEquality() const { return op == Operator::kIn && values.size() == 1; }
  std::string ToString() const;

  auto operator<=>(const Requirement&) const = default;
};

// A Kubernetes label selector in canonical form, so that two spellings of one selector are equal.
class Selector {
 public:
  // Matches everything.
  Selector() = default;
  explicit Selector(std::vector<Requirement> requirements);

  // Reads the whole grammar of `kubectl -l`. Unlike Kubernetes it takes values of any length, since
  // they name pods and GPUs here.
  static absl::StatusOr<Selector> Parse(std::string_view text);

  const std::vector<Requirement>& requirements() const { return requirements_; }
  bool Matches(const Labels& labels) const;
  // Whether it has `key`, as a term or in `by`.
  bool Mentions(std::string_view key) const;
  std::string ToString() const;

  auto operator<=>(const Selector&) const = default;

 private:
  std::vector<Requirement> requirements_;
};

// How a selector writes a value, since an HPA cannot send a space or a slash.
std::string SelectorSpelling(std::string_view value);

// Not empty, and something that an HPA can send as a selector's value.
bool IsLabelValue(std::string_view text);
bool IsLabelKey(const std::string& key);

absl::Status CheckNamespaceName(std::string_view name);

}  // namespace usage_adapter
