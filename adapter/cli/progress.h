#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace usage_adapter {

// One line on standard error that is rewritten in place, and only if that is a terminal.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { Clear(); }

  // With no total, `done` is in bytes.
  void Show(std::string_view stage, size_t done, std::optional<size_t> total);
  // For a stage whose length is not known.
  void Show(std::string_view stage);
  // Before anything else is printed.
  void Clear();

 private:
  std::string shown_;
};

}  // namespace usage_adapter
