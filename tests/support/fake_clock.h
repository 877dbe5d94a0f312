#pragma once

#include <mutex>

#include "os/clock.h"

namespace usage_adapter {

// 2027-01-15T08:00:00Z, on a machine that has been up for ten minutes.
inline constexpr Moment kTestStart{Instant::FromMillis(600'000),
                                   absl::FromUnixSeconds(1'800'000'000)};

// For tests in which the wall clock is never set.
inline Instant InstantOf(absl::Time time) { return kTestStart.InstantOf(time); }
inline Moment MomentOf(absl::Time time) { return {InstantOf(time), time}; }

class FakeClock final : public Clock {
 public:
  Instant Now() const override { return Read().instant; }
  Moment Read() const override {
    const std::scoped_lock lock(mutex_);
    return now_;
  }

  void Advance(absl::Duration duration) {
    const std::scoped_lock lock(mutex_);
    now_ = now_ + duration;
  }

  void StepWall(absl::Duration step) {
    const std::scoped_lock lock(mutex_);
    now_.wall += step;
  }

 private:
  mutable std::mutex mutex_;
  Moment now_ = kTestStart;
};

}  // namespace usage_adapter
