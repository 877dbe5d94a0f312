#include <array>
#include <charconv>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "base/time.h"

namespace usage_adapter {
namespace {

absl::Status NotATime(std::string_view text) {
  return BadRequest(
      "\"{}\" is not a time; write it as 2026-11-03T14:30:00Z, 2026-11-03 14:30 or epoch seconds",
      Excerpt(text, 60));
}

// Reads the date at the start of `rest`, and removes it.
absl::StatusOr<absl::CivilDay> TakeDate(std::string_view& rest, DateOrder order) {
  const std::string_view text = rest;
  std::array<int, 3> parts{};
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0 &&
        (rest.empty() || std::string_view("-/.").find(rest[0]) == std::string_view::npos)) {
      return NotATime(text);
    }
    if (i > 0) rest.remove_prefix(1);
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), parts.at(i));
    if (error != std::errc()) return NotATime(text);
    rest = {end, rest.end()};
  }
  auto [year, month, day] = parts;
  if (year < 1000) {
    const int first = year;
    year = day;
    if (year < 1000) {
      return BadRequest("\"{}\" is ambiguous; write the year in full", Excerpt(text, 60));
    }
    if (order == DateOrder::kUnknown && first <= 12 && month <= 12 && first != month) {
      return BadRequest(
          "\"{}\" is ambiguous, since the day or the month could come first; write YYYY-MM-DD, or "
          "give --date-order",
          Excerpt(text, 60));
    }
    const bool day_first =
        order == DateOrder::kUnknown ? first > 12 : order == DateOrder::kDayFirst;
    day = day_first ? first : std::exchange(month, first);
  }
  const absl::CivilDay date(year, month, day);
  if (date.month() != month || date.day() != day) {
    return BadRequest("\"{}\" is not a date in the calendar", Excerpt(text, 60));
  }
  return date;
}

// An import has millions of times, mostly like 2026-11-03T14:30:00Z, and the general parser would
// take half of its work. Whatever is odd is left to that one.
std::optional<absl::Time> ParseUsualTime(std::string_view text) {
  constexpr std::string_view kShape = "0000-00-00T00:00:00Z";
  const auto fits = [](char given, char shape) {
    return shape == '0' ? given >= '0' && given <= '9' : given == shape;
  };
  if (!std::ranges::equal(text, kShape, fits)) return {};
  const auto two = [&](size_t at) { return (text[at] - '0') * 10 + text[at + 1] - '0'; };
  const absl::CivilSecond civil(two(0) * 100 + two(2), two(5), two(8), two(11), two(14), two(17));
  if (civil.month() != two(5) || civil.day() != two(8) || civil.hour() != two(11) ||
      civil.minute() != two(14))
    return {};
  return absl::FromUnixSeconds(civil - absl::CivilSecond());
}

absl::StatusOr<absl::Time> ParseDateAndTime(std::string_view text, absl::TimeZone zone,
                                            DateOrder order) {
  std::string_view rest = text;
  ASSIGN_OR_RETURN(const absl::CivilDay date, TakeDate(rest, order));
  if (rest.empty()) return absl::FromCivil(date, zone);
  const std::string whole = absl::FormatCivilTime(date) + " " +
                            absl::StrReplaceAll(absl::AsciiStrToUpper(std::string(rest.substr(1))),
                                                {{"UTC", "Z"}, {",", "."}});
  absl::Time time;
  const auto reads = [&](const std::string& format) {
    return absl::ParseTime("%Y-%m-%d " + format, whole, &time, nullptr);
  };
  if (reads("%H:%M:%E*S %Ez") || reads("%H:%M %Ez")) return time;
  if (!reads("%H:%M:%E*S") && !reads("%H:%M") && !reads("%I:%M:%S %p") && !reads("%I:%M %p")) {
    return NotATime(text);
  }

  const absl::TimeZone::CivilInfo clock = absl::UTCTimeZone().At(time);
  const absl::TimeZone::TimeInfo local = zone.At(clock.cs);
  if (local.kind == absl::TimeZone::TimeInfo::UNIQUE) return local.pre + clock.subsecond;
  return BadRequest(
      "\"{}\" {} in {}, where the clocks changed; add its offset, or give the right --timezone",
      Excerpt(text, 60),
      local.kind == absl::TimeZone::TimeInfo::REPEATED ? "is ambiguous, since it came twice"
                                                       : "never came",
      zone.name());
}

}  // namespace

absl::StatusOr<absl::TimeZone> FindTimeZone(const std::string& name) {
  absl::TimeZone zone = absl::LocalTimeZone();
  if (name.empty() || absl::LoadTimeZone(name, &zone)) return zone;
  return BadRequest("there is no time zone \"{}\"; use a name such as Europe/Berlin or UTC",
                    Excerpt(name, 100));
}

absl::StatusOr<absl::Time> ParseLocalTime(std::string_view text, absl::TimeZone zone,
                                          DateOrder order) {
  text = Trim(text);
  const std::optional<absl::Time> usual = ParseUsualTime(text);
  std::string number(usual ? "" : text);
  std::ranges::replace(number, ',', '.');
  const std::optional<double> count = ParseNumber(number);
  absl::Time time;
  if (usual) {
    time = *usual;
  } else if (!count) {
    ASSIGN_OR_RETURN(time, ParseDateAndTime(text, zone, order));
  } else if (number.find_first_of("eE") != std::string::npos) {
    return BadRequest("\"{}\" has lost its last digits; save the column as plain numbers",
                      Excerpt(text, 60));
  } else if (*count > 0 && *count < 1e19 && (*count < 1e11 || *count >= 3e11)) {
    // Which leaves out 202611031430.
    time = absl::FromUnixMillis(std::llround(EpochSeconds(*count) * 1000));
  }
  // Which also refuses a spreadsheet's count of days, and 20261103.
  if (time < absl::FromUnixSeconds(100'000'000) || time > absl::FromUnixSeconds(10'000'000'000)) {
    return NotATime(text);
  }
  return time;
}

double EpochSeconds(double count) {
  while (count >= 1e11 && std::isfinite(count)) count /= 1000;
  return count;
}

}  // namespace usage_adapter
