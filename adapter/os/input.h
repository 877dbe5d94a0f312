#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace usage_adapter {

// A file or standard input, read a block at a time, so that its size does not matter.
class Input {
 public:
  // "-" is standard input.
  static absl::StatusOr<Input> Open(const std::string& path);

  // The bytes that come next, at least a block's worth unless the input ends. They last until the
  // next call.
  absl::StatusOr<std::string_view> Peek();
  // The same, and moves past them. It is empty at the end.
  absl::StatusOr<std::string_view> Take();
  // The next line with its ending, which may be a bare CR. It is empty at the end.
  absl::StatusOr<std::string_view> TakeLine();

  const std::string& name() const { return name_; }
  size_t taken() const { return taken_; }
  // A pipe has none.
  std::optional<size_t> size() const { return size_; }

  // No line may be longer.
  static constexpr size_t kBlock = 1 << 18;

 private:
  std::string_view Consume(size_t count);

  std::string name_;
  std::shared_ptr<std::FILE> file_;
  std::optional<size_t> size_;
  std::string buffer_;
  size_t position_ = 0;
  size_t taken_ = 0;
};

}  // namespace usage_adapter
