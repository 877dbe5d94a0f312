#include <algorithm>

#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "sources/gridengine/decoders.h"

namespace usage_adapter {
namespace {

// Its words are joined with `separator`. "" if it is not there.
std::string SettingIn(std::string_view text, std::string_view name,
                      std::string_view separator = "") {
  const std::string unwrapped =
      absl::StrReplaceAll(std::string(text), {{"\\\r\n", ""}, {"\\\n", ""}, {"\t", " "}});
  for (const std::string& line : Split(unwrapped, '\n')) {
    const std::vector<std::string> words = Split(Trim(line), ' ');
    if (!words.empty() && words[0] == name) return Join(std::span(words).subspan(1), separator);
  }
  return "";
}

absl::Status ReadHalfLives(std::string_view text, ShareSettings& settings) {
  const std::string halftime = SettingIn(text, "halftime");
  // Whole hours in Son of Grid Engine; others document hours:minutes:seconds.
  double unit = 3600;
  for (const std::string& part : Split(halftime.empty() ? "none" : halftime, ':')) {
    const double count = ParseNumber(part).value_or(-1);
    if (count < 0) {
      return BadRequest("its halftime is \"{}\", not a number of hours; give --half-life",
                        Excerpt(halftime, 40));
    }
    settings.half_life += absl::Seconds(count * unit);
    unit /= 60;
  }
  const std::string list = SettingIn(text, "halflife_decay_list");
  for (const std::string& entry : Split(EqualsIgnoringCase(list, "none") ? "" : list, ':')) {
    const std::vector<std::string> parts = Split(entry, '=');
    // What a negative one does depends on the version.
    const double minutes = parts.size() == 2 ? ParseNumber(parts[1]).value_or(-1) : -1;
    if (minutes < 0) {
      return BadRequest(
          "its halflife_decay_list, \"{}\", is not NAME=MINUTES:... with minutes of 0 or more; "
          "give --half-life",
          Excerpt(list, 80));
    }
    settings.half_lives[parts[0]] = absl::Minutes(minutes);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ShareSettings> DecodeShareSettings(std::string_view text,
                                                  const SettingsOverrides& overrides) {
  ShareSettings settings{.weights = overrides.weights.value_or(UsageWeights()),
                         .half_life = overrides.half_life.value_or(absl::ZeroDuration())};
  if (!overrides.half_life) RETURN_IF_ERROR(ReadHalfLives(text, settings));
  if (overrides.weights) return settings;
  ASSIGN_OR_RETURN(settings.weights,
                   WithContext("its usage_weight_list cannot be used, so give --weights",
                               ParseUsageWeights(SettingIn(text, "usage_weight_list"))));
  return settings;
}

absl::StatusOr<GlobalConf> DecodeGlobalConf(std::string_view text) {
  const std::string parameters = Lowercase(SettingIn(text, "execd_params", ","));
  const std::string most_tasks = SettingIn(text, "max_aj_instances");
  if (parameters.empty() && most_tasks.empty()) {
    return Unavailable("it has no execd_params; it should be the output of qconf -sconf");
  }
  const auto is_on = [&](const std::string& name) {
    return std::ranges::any_of(
        Split(absl::StrReplaceAll(parameters, {{";", ","}}), ','), [&](const std::string& entry) {
          return entry == name || entry == name + "=true" || entry == name + "=1";
        });
  };
  GlobalConf conf{.most_tasks = ParseNumber(most_tasks).value_or(0)};
  const bool charges_reserved = is_on("sharetree_reserved_usage");
  if (charges_reserved != is_on("acct_reserved_usage")) {
    conf.cpu = charges_reserved ? CpuCharge::kReserved : CpuCharge::kUsed;
  }
  return conf;
}

}  // namespace usage_adapter
