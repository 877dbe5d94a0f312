#include "os/clock.h"

#include <condition_variable>
#include <mutex>

#include <absl/time/clock.h>

namespace usage_adapter {

absl::Time SystemClock::Now() const { return absl::Now(); }

bool SleepFor(absl::Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, absl::ToChronoNanoseconds(duration),
                                         [] { return false; });
  return !stop.stop_requested();
}

}  // namespace usage_adapter
