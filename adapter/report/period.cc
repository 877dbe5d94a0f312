#include "report/period.h"

#include "base/time.h"

namespace usage_adapter {

absl::StatusOr<Period> Period::From(const PeriodOptions& options, absl::Time now) {
  Period period{.step = options.step,
                .starts_as_given = !options.from.empty(),
                .is_instant = !options.at.empty()};
  ASSIGN_OR_RETURN(period.zone, WithContext("--timezone", FindTimeZone(options.timezone)));
  absl::Time end = now;
  if (period.is_instant || !options.to.empty()) {
    ASSIGN_OR_RETURN(
        end, WithContext(period.is_instant ? "--at" : "--to",
                         ParseLocalTime(period.is_instant ? options.at : options.to, period.zone)));
  }
  absl::Time start = std::max(end - options.last.value_or(absl::Hours(30 * 24)), absl::UnixEpoch());
  if (period.starts_as_given) {
    ASSIGN_OR_RETURN(start, WithContext("--from", ParseLocalTime(options.from, period.zone)));
  }
  period.from = absl::ToUnixMillis(start);
  period.to = absl::ToUnixMillis(end);
  if (period.from < period.to) return period;
  return BadRequest("the period must start ({}) before it ends ({})", period.Exact(period.from),
                    period.Exact(period.to));
}

absl::StatusOr<std::vector<Millis>> Period::Steps(absl::Duration length, bool backwards) const {
  constexpr int64_t kMostSteps = 50'000;
  const Millis size = absl::ToInt64Milliseconds(length);
  const int64_t count = (to - from) / size + 3;
  if (count > kMostSteps) {
    return BadRequest("steps of {} would be more than {}; give a longer --step or a shorter period",
                      DescribeDuration(length), kMostSteps);
  }
  Millis anchor = from;
  if (!starts_as_given) {
    anchor =
        backwards ? to : absl::ToUnixMillis(absl::FromCivil(absl::CivilDay(Local(from)), zone));
  }
  const bool by_calendar =
      size % kDayMs == 0 || (size > kHourMs && kDayMs % size == 0 && !starts_as_given);
  const int64_t first = (from - anchor) / size - 1;
  std::vector<Millis> edges = {from};
  for (int64_t i = first; i <= first + count; ++i) {
    const Millis edge =
        by_calendar ? absl::ToUnixMillis(absl::FromCivil(Local(anchor) + i * size / 1000, zone)) +
                          anchor % 1000
                    : anchor + i * size;
    if (edge > edges.back() && edge < to) edges.push_back(edge);
  }
  edges.push_back(to);
  return edges;
}

absl::StatusOr<std::vector<Millis>> Period::StepsAsked() const {
  return step ? Steps(*step) : std::vector<Millis>();
}

std::vector<Millis> Period::Hours() const {
  std::vector<Millis> edges = {from};
  while (edges.back() < to) {
    const Millis time = edges.back();
    const absl::CivilSecond local = Local(time);
    const Millis into_hour =
        (local - absl::CivilSecond(absl::CivilHour(local))) * 1000 + time % 1000;
    edges.push_back(std::min(to, time - into_hour + kHourMs));
  }
  return edges;
}

std::vector<Millis> Period::Parts(int count) const {
  std::vector<Millis> edges;
  for (int i = 0; i <= count; ++i) edges.push_back(from + (to - from) * i / count);
  return edges;
}

absl::CivilSecond Period::Local(Millis time) const {
  return zone.At(absl::FromUnixMillis(time)).cs;
}

std::string Period::Exact(Millis time) const {
  std::string text;
  AppendExact(time, text);
  return text;
}

void Period::AppendExact(Millis time, std::string& text) const {
  const absl::TimeZone::CivilInfo local = zone.At(absl::FromUnixMillis(time));
  const absl::CivilSecond& clock = local.cs;
  const int minutes = std::abs(local.offset) / 60;
  // A report may hold a million times, and a general formatter would take most of its time.
  const size_t start = text.size();
  text += local.offset == 0 ? "0000-00-00T00:00:00Z" : "0000-00-00T00:00:00+00:00";
  const auto put = [&](size_t last_digit, int64_t number) {
    for (; number > 0; number /= 10)
      text[start + last_digit--] = static_cast<char>('0' + number % 10);
  };
  put(3, clock.year() % 10'000);
  put(6, clock.month());
  put(9, clock.day());
  put(12, clock.hour());
  put(15, clock.minute());
  put(18, clock.second());
  put(21, minutes / 60);
  put(24, minutes % 60);
  if (local.offset < 0) text[start + 19] = '-';
}

std::string Period::Brief(Millis time) const {
  return absl::FormatTime("%Y-%m-%d %H:%M", absl::FromUnixMillis(time), zone);
}

std::string Period::Describe() const {
  return fmt::format("{} to {} ({})", Brief(from), Brief(to), ZoneName());
}

std::string Period::ZoneName() const {
  // The machine's zone is known by its file, or not at all.
  const std::string name = zone.name();
  return name.starts_with('/') || name == "localtime" ? zone.At(absl::FromUnixMillis(to)).zone_abbr
                                                      : name;
}

}  // namespace usage_adapter
