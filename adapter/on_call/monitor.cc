#include "on_call/monitor.h"

#include <algorithm>

namespace usage_adapter {
namespace {

constexpr absl::Duration kTick = absl::Seconds(1);
// With many HPAs the passes are spaced so as to take a hundredth of a core.
constexpr int kSparing = 100;

void ObserveOne(const HpaStatus& status, std::vector<Observation>& observations) {
  const std::map<std::string, std::string> labels = {
      {"namespace", status.namespace_name}, {"hpa", status.hpa->name}, {"metric", status.metric}};
  observations.push_back(
      {"hpa_state", "1 for the state that one metric of an HPA is in.", 1, labels});
  observations.back().labels["state"] = NameOf(status.state);
  const auto add = [&](const char* name, std::string_view help, const auto& figure) {
    if (figure) observations.push_back({name, help, static_cast<double>(*figure), labels});
  };
  add("hpa_measured", "What the metric really reads, in its own unit.", status.measured);
  add("hpa_target", "The HPA's target for the metric.", status.target);
  add("hpa_wanted_replicas", "The count that the load needs.", status.wanted);
  add("hpa_ready_replicas", "The Ready pods of the HPA's workload.", status.ready);
}

}  // namespace

Monitor::Monitor(const Clock& clock, KubeApi& api, const Router& router, StatusBoard& board,
                 std::function<Clientele()> clientele, OnPass on_pass)
    : clock_(clock), board_(board), events_(clock, api) {
  events_.Start();
  thread_ = std::jthread([this, &router, &board, clientele = std::move(clientele),
                          on_pass = std::move(on_pass)](const std::stop_token& stop) {
    Announcer announcer({.report = std::bind_front(&EventWriter::Submit, &events_)});
    std::weak_ptr<const StatusBoard::Rows> reviewed;
    while (SleepFor(kTick, stop)) {
      board.SetClientele(clientele());
      const std::shared_ptr<const StatusBoard::Rows> rows = board.Tend(router, kSparing);
      // Only a new pass can show that a state has lasted.
      if (std::exchange(reviewed, rows).lock() == rows) continue;
      announcer.Review(*rows, clock_.Read());
      if (on_pass) on_pass(*rows);
    }
  });
}

std::vector<Observation> Monitor::Observe(bool each_hpa) const {
  const std::shared_ptr<const StatusBoard::Rows> rows = board_.rows();
  std::vector<Observation> observations;
  std::map<const Hpa*, HpaState> worst;
  absl::Duration longest;
  // Prometheus refuses a repeated series, so of two rows with one metric only the worse is given.
  std::map<std::pair<const Hpa*, std::string_view>, const HpaStatus*> given;
  for (const StatusBoard::Row& row : *rows) {
    const HpaStatus& status = row.status;
    HpaState& state = worst[status.hpa.get()];
    state = std::max(state, status.state);
    if (IsTrouble(status.state)) longest = std::max(longest, clock_.Now() - row.trouble_since);
    if (!each_hpa) continue;
    const HpaStatus*& chosen = given[{status.hpa.get(), status.metric}];
    if (chosen == nullptr ||
        std::pair(status.state, status.wanted) > std::pair(chosen->state, chosen->wanted))
      chosen = &status;
  }
  for (const auto& [key, status] : given) ObserveOne(*status, observations);
  for (const std::string_view name : kHpaStateNames) {
    const auto count =
        std::ranges::count(worst, name, [](const auto& entry) { return NameOf(entry.second); });
    observations.push_back({"hpas",
                            "HPAs, by the worst state of their metrics.",
                            static_cast<double>(count),
                            {{"state", std::string(name)}}});
  }
  observations.push_back({"hpa_longest_trouble_seconds",
                          "How long the HPA that has been longest in trouble has been so.",
                          static_cast<double>(absl::ToInt64Seconds(longest))});
  observations.push_back({"event_write_errors_total", "Events on HPAs that could not be written.",
                          static_cast<double>(events_.errors())});
  return observations;
}

}  // namespace usage_adapter
