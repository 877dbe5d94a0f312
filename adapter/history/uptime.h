// How much time a history has seen pass. A wall clock that leaps ahead looks just like a long stop,
// so neither counts towards a sample's age: only the time for which `serve` has run, on the
// monotonic clock.
//
// Each row of the table `uptime` is a stretch of that time, in milliseconds, during which the wall
// clock kept one lead over it. The uptime less an age, plus the lead that was then in force, is the
// time that has that age. So a stop or a leap delays the expiry of what came before it, and of
// nothing after.

#pragma once

#include "base/time.h"
#include "history/database.h"
#include "model/timeline.h"

namespace usage_adapter {

// Adds `elapsed` to the uptime, at the end of which the wall clock reads `wall`.
absl::Status AddUptime(Database& database, absl::Duration elapsed, absl::Time wall);

// The latest time that is `age` old both by the wall clock and by the uptime.
absl::StatusOr<Millis> SurelyOlderThan(Database& database, absl::Duration age, absl::Time wall);

// Drops the rows that no age up to `longest` needs.
absl::Status ForgetUptime(Database& database, absl::Duration longest);

}  // namespace usage_adapter
