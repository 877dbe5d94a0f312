#include "base/time.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/numbers.h>
#include <fmt/compile.h>
#include <fmt/format.h>

namespace usage_adapter {

absl::Duration Backoff(int failures, absl::Duration first, absl::Duration most) {
  return std::min(first * std::exp2(failures - 1), most);
}

std::optional<absl::Time> ParseRfc3339(std::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, {text.data(), text.size()}, &time, nullptr)) return {};
  return time;
}

std::string FormatRfc3339(absl::Time time) {
  // Every answer has one, and absl::FormatTime is five times slower.
  const absl::CivilSecond at = absl::ToCivilSecond(time, absl::UTCTimeZone());
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z"), at.year(), at.month(),
                     at.day(), at.hour(), at.minute(), at.second());
}

std::optional<absl::Duration> ParseDuration(std::string_view text) {
  // Timers count nanoseconds in 64 bits, which lasts for 292 years.
  constexpr absl::Duration kLongest = absl::Hours(100 * 365 * 24);
  if (text.empty()) return {};
  absl::Duration duration;
  // Abseil's longest unit is the hour.
  for (const auto& [unit, hours] : {std::pair('w', 7 * 24), std::pair('d', 24)}) {
    const size_t end = text.find(unit);
    if (end == std::string_view::npos) continue;
    double count = 0;
    if (!absl::SimpleAtod({text.data(), end}, &count) || !(count >= 0)) return {};
    duration += absl::Hours(hours) * count;
    text.remove_prefix(end + 1);
  }
  absl::Duration rest;
  if (!text.empty() && !absl::ParseDuration({text.data(), text.size()}, &rest)) return {};
  if (rest < absl::ZeroDuration() || duration + rest > kLongest) return {};
  return duration + rest;
}

std::string DescribeDuration(absl::Duration duration) {
  if (duration >= absl::Hours(48)) {
    absl::Duration rest;
    const int64_t days =
        absl::IDivDuration(absl::Trunc(duration, absl::Seconds(1)), absl::Hours(24), &rest);
    return std::to_string(days) + "d" +
           (rest == absl::ZeroDuration() ? "" : absl::FormatDuration(rest));
  }
  const absl::Duration unit =
      duration < absl::Seconds(1) ? absl::Milliseconds(1) : absl::Seconds(1);
  return duration < unit ? "0s" : absl::FormatDuration(absl::Trunc(duration, unit));
}

}  // namespace usage_adapter
