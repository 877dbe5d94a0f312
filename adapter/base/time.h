#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <absl/time/time.h>

#include "base/status.h"

namespace usage_adapter {

// `first`, doubled for each failure after the first, but at most `most`.
absl::Duration Backoff(int failures, absl::Duration first, absl::Duration most);

std::optional<absl::Time> ParseRfc3339(std::string_view text);
// In UTC and whole seconds, as Kubernetes writes times.
std::string FormatRfc3339(absl::Time time);

// "90s", "1m30s", "500ms", "30d", "1w12h". Negative and infinite durations are refused.
std::optional<absl::Duration> ParseDuration(std::string_view text);
// For messages: whole seconds, unless it is shorter than one. Two days or more are shown as days.
std::string DescribeDuration(absl::Duration duration);

// How to read a date such as 03/04/2026.
enum class DateOrder { kUnknown, kDayFirst, kMonthFirst };

// An empty name is the machine's zone.
absl::StatusOr<absl::TimeZone> FindTimeZone(const std::string& name);

// A time as people and spreadsheets write it: ISO 8601, with or without its time or offset; a date
// with slashes or dots; or seconds, milliseconds or microseconds since the epoch. What could mean
// two moments is an error.
absl::StatusOr<absl::Time> ParseLocalTime(std::string_view text, absl::TimeZone zone,
                                          DateOrder order = DateOrder::kUnknown);

// The size of a count since the epoch tells its unit, for any time from 1973 to 5138.
double EpochSeconds(double count);

}  // namespace usage_adapter
