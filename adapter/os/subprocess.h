#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "base/status.h"

namespace usage_adapter {

struct Command {
  // The program, which is looked up on PATH, and its arguments. No shell reads them.
  std::vector<std::string> arguments{};
  // NAME=value entries that add to or replace this process's.
  std::vector<std::string> environment{};
  absl::Duration timeout = absl::Seconds(30);
  size_t max_output_bytes = size_t{1} << 20;
};

// Returns the command's standard output. It gets no input and shares our standard error. It is
// killed at either limit, and on `stop`. A program that does not exist is NotFound. If it exits,
// its code is put in `exit_code`, unless that is null.
absl::StatusOr<std::string> RunCommand(const Command& command, const std::stop_token& stop = {},
                                       int* exit_code = nullptr);

}  // namespace usage_adapter
