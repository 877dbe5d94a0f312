#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/timeline.h"

namespace usage_adapter {

// As typed; empty or absent if not given.
struct PeriodOptions {
  std::optional<absl::Duration> last{};
  std::string from{};
  std::string to{};
  std::string at{};
  std::optional<absl::Duration> step{};
  std::string timezone{};
};

// The time that a report covers, and the clock by which it tells it.
struct Period {
  // With `at`, the period ends there.
  static absl::StatusOr<Period> From(const PeriodOptions& options, absl::Time now);

  // The edges of steps, from `from` to `to`. They start at --from if that was given, and otherwise
  // follow the clock or, if `backwards`, end at `to`. Days are the calendar's.
  absl::StatusOr<std::vector<Millis>> Steps(absl::Duration length, bool backwards = false) const;
  // Those of --step, or none without it.
  absl::StatusOr<std::vector<Millis>> StepsAsked() const;
  // The edges of the clock's hours.
  std::vector<Millis> Hours() const;
  // The edges of `count` equal parts.
  std::vector<Millis> Parts(int count) const;

  absl::CivilSecond Local(Millis time) const;
  // RFC 3339.
  std::string Exact(Millis time) const;
  void AppendExact(Millis time, std::string& text) const;
  // To the minute, for people.
  std::string Brief(Millis time) const;
  // Its ends and its zone.
  std::string Describe() const;
  std::string ZoneName() const;

  Millis from = 0;
  Millis to = 0;
  absl::TimeZone zone{};
  std::optional<absl::Duration> step{};
  bool starts_as_given = false;
  // --at was given.
  bool is_instant = false;
};

}  // namespace usage_adapter
