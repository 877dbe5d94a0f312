#include "os/clock.h"

#include <atomic>
#include <condition_variable>
#include <ctime>
#include <mutex>

namespace usage_adapter {
namespace {

timespec ReadClock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time;
}

}  // namespace

// This clock, unlike CLOCK_MONOTONIC, lets samples age while the machine is suspended.
Instant SystemClock::Now() const {
  return Instant() + absl::DurationFromTimespec(ReadClock(CLOCK_BOOTTIME));
}

// The two clocks cannot be read at once, so the wall clock's lead is measured, in whole
// milliseconds, and kept until it is seen to be wrong.
Moment SystemClock::Read() const {
  constexpr absl::Duration kLeastStep = absl::Milliseconds(250);
  static std::atomic<int64_t> lead = 0;
  while (true) {
    const Instant now = Now();
    const absl::Time wall = absl::TimeFromTimespec(ReadClock(CLOCK_REALTIME));
    const absl::Time expected = absl::FromUnixMillis(lead) + (now - Instant());
    if (absl::AbsDuration(wall - expected) < kLeastStep) return {now, expected};
    const bool uninterrupted = Now() - now < kLeastStep / 10;
    if (uninterrupted) lead = absl::ToUnixMillis(wall - (now - Instant()));
  }
}

bool SleepFor(absl::Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, absl::ToChronoNanoseconds(duration),
                                         [] { return false; });
  return !stop.stop_requested();
}

}  // namespace usage_adapter
