#pragma once

#include <stop_token>

#include "base/time.h"

namespace usage_adapter {

// The time of day, injected so that tests can move it. Any thread may call it.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual absl::Time Now() const = 0;
};

class SystemClock final : public Clock {
 public:
  absl::Time Now() const override;
};

// Returns false, early, if asked to stop.
bool SleepFor(absl::Duration duration, const std::stop_token& stop);

}  // namespace usage_adapter
