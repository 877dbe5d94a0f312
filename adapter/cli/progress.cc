#include "cli/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

namespace usage_adapter {

void Progress::Show(std::string_view stage, size_t done, std::optional<size_t> total) {
  Show(total ? fmt::format("{} {}%", stage, 100 * done / std::max<size_t>(*total, 1))
             : fmt::format("{} {} MiB", stage, done >> 20));
}

void Progress::Show(std::string_view stage) {
  static const bool is_terminal = isatty(STDERR_FILENO) != 0;
  if (!is_terminal || stage == shown_) return;
  shown_ = stage;
  fmt::print(stderr, "\r{}\033[K", stage);
}

void Progress::Clear() {
  if (!shown_.empty()) fmt::print(stderr, "\r\033[K");
  shown_.clear();
}

}  // namespace usage_adapter
