#pragma once

#include <stop_token>

#include "base/time.h"

namespace usage_adapter {

// Both clocks, injected so that tests can move them. Any thread may call it.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Instant Now() const = 0;
  virtual Moment Read() const = 0;
  absl::Time Wall() const { return Read().wall; }
};

class SystemClock final : public Clock {
 public:
  Instant Now() const override;
  Moment Read() const override;
};

// Returns false, early, if asked to stop.
bool SleepFor(absl::Duration duration, const std::stop_token& stop);

}  // namespace usage_adapter
