#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "base/status.h"

namespace usage_adapter {

// A place in a JsonDocument, which must outlive it. Nothing throws: a value that is absent or of
// another type reads as empty.
class Json {
 public:
  Json() = default;
  explicit Json(const nlohmann::json* value) : value_(value) {}

  Json operator[](std::string_view key) const;

  // Present and not null.
  bool Exists() const;
  // Even if its value is null.
  bool Has(std::string_view key) const { return (*this)[key].value_ != nullptr; }
  bool IsTrue() const;
  std::string String() const;
  std::optional<int64_t> Integer() const;
  // A finite number, which some servers write as a string.
  std::optional<double> Number() const;
  std::vector<Json> Items() const;
  std::vector<std::string> Strings() const;
  // In key order.
  std::vector<std::pair<std::string, Json>> Members() const;

 private:
  const nlohmann::json* value_ = nullptr;
};

// The parts of a document to keep, as dotted paths such as "spec.containers.name". A path passes
// through arrays, and everything under its end is kept. With no paths, all is kept. A last key
// that has dots of its own follows a colon: "metadata.annotations:example.com/key".
class JsonFields {
 public:
  JsonFields() = default;
  void Add(std::string_view path);
  // For a tree of any depth: keeps what is reached through these keys alone.
  static JsonFields AtAnyDepth(std::span<const std::string_view> keys);

  // What to keep under `key`, or null for nothing.
  const JsonFields* Find(std::string_view key) const;

 private:
  std::string key_;
  std::vector<JsonFields> children_;
  bool at_any_depth_ = false;
};

// Hands over the elements of long arrays one by one, so that they are never all held.
struct JsonStream {
  // How many objects and arrays enclose each: 2 for those of {"items": [...]}.
  size_t depth = 0;
  // For each that is an object. An error ends the parse.
  std::function<absl::Status(Json)> on_element{};
};

class JsonDocument {
 public:
  static constexpr int64_t kDefaultNesting = 128;
  // The parser recurses.
  static constexpr int64_t kMostNesting = 1000;

  // Skips what `keep` leaves out without building it, so a large reply costs little memory. An
  // error gives the line but none of the text, which may be a secret.
  static absl::StatusOr<JsonDocument> Parse(std::string_view text, const JsonFields& keep = {},
                                            int64_t max_nesting = kDefaultNesting,
                                            const JsonStream& stream = {});

  Json root() const { return Json(root_.get()); }
  Json operator[](std::string_view key) const { return root()[key]; }
  std::string ToString() const;

 private:
  std::shared_ptr<const nlohmann::json> root_;
};

// Bytes that are not UTF-8 become U+FFFD instead of an exception.
std::string DumpJson(const nlohmann::json& value);

// The same for plain text.
std::string AsUtf8(std::string_view text);

// For the few documents that are written at every request, where building a tree would take most of
// its time.
void AppendJsonString(std::string& json, std::string_view text);

}  // namespace usage_adapter
