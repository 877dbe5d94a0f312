#include "on_call/announcer.h"

#include "base/text.h"

namespace usage_adapter {
namespace {

// A state that passes sooner comes of watches that report one change a moment apart.
constexpr absl::Duration kLasting = absl::Seconds(2);
constexpr int64_t kLinesAMinute = 60;

std::string Describe(const HpaStatus& status) {
  std::string figures;
  if (status.measured && status.target)
    figures = fmt::format(", measured {} against {}", *status.measured, *status.target);
  return Excerpt(fmt::format("{} is {}{}: {}", Excerpt(status.metric, 150), NameOf(status.state),
                             figures, status.why),
                 900);
}

TroubleReport ReportOf(const HpaStatus& status, absl::Time time) {
  return {{status.namespace_name, status.hpa->name},
          status.hpa->uid,
          fmt::format("{}/{}", status.index, status.metric),
          status.state,
          Describe(status),
          time};
}

}  // namespace

void Announcer::Review(const StatusBoard::Rows& rows, const Moment& now) {
  SumUpUnlogged(now.instant);
  ++pass_;
  for (const StatusBoard::Row& row : rows) {
    const HpaStatus& status = row.status;
    if (!row.awaits_data) began_ = std::min(began_, now.instant);
    const bool in_trouble = IsTrouble(status.state) && !row.awaits_data;
    const auto key =
        std::tie(status.namespace_name, status.hpa->name, status.hpa->uid, status.index);
    auto said = said_.find(key);
    if (said == said_.end()) {
      if (!in_trouble) continue;
      said = said_.try_emplace(key).first;
      // Trouble that was there at the start may be a spell that has its Event already.
      said->second.left.fill(row.trouble_since > began_ ? began_ : Instant::InfinitePast());
    }
    said->second.pass = pass_;
    if (!row.awaits_data) Announce(row, said->second, now);
  }
  std::erase_if(said_, [&](const auto& entry) {
    const auto& [key, said] = entry;
    if (said.pass == pass_) return false;
    if (IsTrouble(said.state))
      Log(LogLevel::kInfo, fmt::format("HPA {}/{}: the metric that was {} is gone",
                                       std::get<0>(key), std::get<1>(key), NameOf(said.state)));
    return true;
  });
}

void Announcer::Announce(const StatusBoard::Row& row, Said& said, const Moment& now) {
  const HpaStatus& status = row.status;
  const bool in_trouble = IsTrouble(status.state);
  if (status.state == said.state || (!in_trouble && !IsTrouble(said.state))) {
    if (!in_trouble || now.instant - said.reported < EventWriter::kRenewal) return;
    TroubleReport renewal = ReportOf(status, now.wall);
    renewal.spells = 0;
    outlets_.report(std::move(renewal));
    said.reported = now.instant;
    return;
  }
  const Instant since = in_trouble && !IsTrouble(said.state) ? row.trouble_since : row.since;
  if (now.instant - since < kLasting) return;

  const std::string subject = fmt::format("HPA {}/{}", status.namespace_name, status.hpa->name);
  if (in_trouble) {
    Log(LogLevel::kWarning, subject + ": " + Describe(status));
    TroubleReport report = ReportOf(status, now.WallOf(since));
    report.clear_since = now.WallOf(said.left.at(static_cast<size_t>(status.state)));
    outlets_.report(std::move(report));
    said.reported = now.instant;
  } else {
    Log(LogLevel::kInfo,
        fmt::format("{} is no longer {}: {}", subject, NameOf(said.state), Describe(status)));
  }
  said.left.at(static_cast<size_t>(std::exchange(said.state, status.state))) = since;
}

void Announcer::Log(LogLevel level, const std::string& line) {
  if (++lines_this_minute_ <= kLinesAMinute) outlets_.log(level, line);
}

void Announcer::SumUpUnlogged(Instant now) {
  if (now - minute_began_ < absl::Minutes(1)) return;
  minute_began_ = now;
  if (const int64_t unlogged = std::exchange(lines_this_minute_, 0) - kLinesAMinute; unlogged > 0) {
    outlets_.log(LogLevel::kWarning,
                 fmt::format("{} more changes of HPAs' states were not logged in the last minute; "
                             "`kubectl get hpa_status -A` shows them all",
                             unlogged));
  }
}

}  // namespace usage_adapter
