#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include <absl/time/time.h>

#include "base/status.h"

namespace usage_adapter {

// A time on the monotonic clock, which nobody can set. Ages, timeouts and lifetimes are measured
// between these. An absl::Time is on a wall clock, ours or another machine's, and is only for what
// is read, shown or stored. Arithmetic saturates at the two infinities.
class Instant {
 public:
  constexpr Instant() = default;
  static constexpr Instant FromMillis(int64_t millis) { return Instant(millis * kPerMilli); }
  static constexpr Instant InfinitePast() { return Instant(std::numeric_limits<int64_t>::min()); }
  static constexpr Instant InfiniteFuture() { return Instant(std::numeric_limits<int64_t>::max()); }

  // The origin is arbitrary, so this is only for packing. It rounds down.
  int64_t Millis() const { return nanos_ / kPerMilli - (nanos_ % kPerMilli < 0 ? 1 : 0); }

  Instant operator+(absl::Duration more) const {
    if (!IsFinite()) return *this;
    // Abseil converts a negative duration many times slower.
    const bool back = more < absl::ZeroDuration();
    const int64_t size = absl::ToInt64Nanoseconds(back ? -more : more);
    if (int64_t sum = 0; size != InfiniteFuture().nanos_ &&
                         !__builtin_add_overflow(nanos_, back ? -size : size, &sum))
      return Instant(sum);
    return back ? InfinitePast() : InfiniteFuture();
  }
  Instant operator-(absl::Duration less) const { return *this + -less; }
  absl::Duration operator-(Instant earlier) const {
    if (int64_t gap = 0;
        IsFinite() && earlier.IsFinite() && !__builtin_sub_overflow(nanos_, earlier.nanos_, &gap))
      return absl::Nanoseconds(gap);
    return SinceOrigin() - earlier.SinceOrigin();
  }
  auto operator<=>(const Instant&) const = default;

 private:
  static constexpr int64_t kPerMilli = 1'000'000;

  constexpr explicit Instant(int64_t nanos) : nanos_(nanos) {}
  bool IsFinite() const { return *this != InfinitePast() && *this != InfiniteFuture(); }
  absl::Duration SinceOrigin() const {
    if (*this == InfinitePast()) return -absl::InfiniteDuration();
    return *this == InfiniteFuture() ? absl::InfiniteDuration() : absl::Nanoseconds(nanos_);
  }

  int64_t nanos_ = 0;
};

// The most that another machine's clock may be ahead of ours. A sample from further ahead would
// look fresh for too long.
inline constexpr absl::Duration kClockSkew = absl::Minutes(1);

// Both clocks, read together. Until the wall clock is set, every Moment converts alike, so two of
// another machine's times compare after conversion exactly as they did before.
struct Moment {
  Instant InstantOf(absl::Time time) const { return instant + (time - wall); }
  absl::Time WallOf(Instant time) const { return wall + (time - instant); }
  Moment operator+(absl::Duration more) const { return {instant + more, wall + more}; }
  bool WasSetSince(const Moment& earlier) const {
    return InstantOf(earlier.wall) != earlier.instant;
  }

  Instant instant{};
  absl::Time wall{};
};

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
