#pragma once

#include <mutex>

#include "os/clock.h"

namespace usage_adapter {

class FakeClock final : public Clock {
 public:
  absl::Time Now() const override {
    const std::scoped_lock lock(mutex_);
    return now_;
  }

  void Advance(absl::Duration duration) {
    const std::scoped_lock lock(mutex_);
    now_ += duration;
  }

 private:
  mutable std::mutex mutex_;
  absl::Time now_ = absl::FromUnixSeconds(1'800'000'000);  // 2027-01-15T08:00:00Z
};

}  // namespace usage_adapter
