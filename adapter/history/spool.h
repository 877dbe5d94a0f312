#pragma once

#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "history/database.h"
#include "model/timeline.h"

namespace usage_adapter {

// Plain values as a chunk holds them, and back.
template <typename T>
  requires std::is_trivially_copyable_v<T>
std::string_view BytesOf(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <typename T>
  requires std::is_trivially_copyable_v<T>
T TakeValue(std::string_view& bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  bytes.remove_prefix(sizeof(T));
  return value;
}

// Sorts more than memory should hold, in a temporary file.
class Spool {
 public:
  using OnChunk = std::function<absl::Status(std::string_view key, std::string_view bytes)>;

  static absl::StatusOr<Spool> Open();

  // A key that sorts by `name`, which has no NUL, and then by day.
  static std::string KeyOf(std::string_view name, Millis time);
  static std::string_view NameIn(std::string_view key) { return key.substr(0, key.find('\0')); }

  absl::Status Add(std::string_view key, std::string_view bytes);
  // In the order of their keys, and then as they were added.
  absl::Status ForEach(const OnChunk& visit);

  int64_t size() const { return size_; }

 private:
  Database database_;
  int64_t size_ = 0;
};

}  // namespace usage_adapter
