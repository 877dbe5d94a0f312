#include "report/shares.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/time.h"
#include "model/quantity.h"
#include "report/report_writer.h"
#include "report/series_filter.h"

namespace usage_adapter {
namespace {

using Usage = ShareLedger::Usage;

struct ShareRow {
  std::string Name() const {
    if (labels.size() == 1) return labels.begin()->second;
    return labels.at("user") + " in " + labels.at("project");
  }

  ItemLabels labels{};
  ShareLedger::Account account{};
  // Of everyone's decayed usage, whoever is selected.
  std::optional<double> share{};
};

// As the live metrics do: users, unless the selector speaks of projects.
absl::StatusOr<std::vector<ShareRow>> ShareRows(const ShareLedger::Accounts& accounts,
                                                const Selector& selector) {
  const bool projects = selector.Mentions("project");
  const bool users = selector.Mentions("user") || !projects;
  std::map<ItemLabels, ShareLedger::Account> merged;
  std::vector<std::string> existing;
  double everyone = 0;
  for (const auto& [names, account] : accounts) {
    everyone += account.Total().decayed;
    ItemLabels labels = {{"user", names.first}, {"project", names.second}};
    const bool selected =
        std::ranges::all_of(selector.requirements(), [&](const Requirement& term) {
          return term.key == "by" || term.Accepts(std::array{std::string_view(labels[term.key])});
        });
    if (!users) labels.erase("user");
    if (!projects) labels.erase("project");
    if (selected) merged[labels].Add(account);
    existing.push_back(ShareRow{labels}.Name());
  }
  if (accounts.empty()) return NotFound("no job in the accounting had started by then");
  if (merged.empty()) {
    return NotFound("nothing in the accounting matches the selector. It has {}",
                    ListSome(existing));
  }
  std::vector<ShareRow> rows;
  for (auto& [labels, account] : merged) {
    ShareRow& row = rows.emplace_back(ShareRow{labels, std::move(account)});
    if (everyone > 0) row.share = RoundPercent(100 * row.account.Total().decayed / everyone);
  }
  return rows;
}

// For each window.
Values ColumnOf(const ShareRow& row, double Usage::* field) {
  Values values;
  for (const Usage& window : std::span(row.account.windows).subspan(1)) {
    values.emplace_back(window.*field);
  }
  return values;
}

class ShareWriter final : public ReportWriter<ShareRow> {
 public:
  ShareWriter(const ReportRequest& request, const ShareReportInput& input, const ItemLabels& labels,
              std::ostream& out)
      : ReportWriter(request, "Grid Engine shares", "decayed usage", out),
        edges_(input.edges),
        who_(labels.contains("user") ? "USER" : "PROJECT") {
    output().document().subtitle = fmt::format("at {}, with windows from {}",
                                               period().Brief(period().to), period().Describe());
    TextRow names;
    for (const auto& [name, value] : labels) names.push_back(name);
    output().SetCsvHeader(Joined(names, {"from", "to", "usage", "decayed_usage", "share"}));
    output().SetJson("at", period().Exact(period().to));
    output().SetJson("half_life_seconds",
                     NumberJson(absl::ToDoubleSeconds(input.settings.half_life)));
    output().SetJson("jobs", input.jobs);
    output().SetJson("skipped_lines", input.skipped_lines);
    nlohmann::json weights;
    for (const auto& [name, percent] : WeightsInForce(input.settings)) weights[name] = percent;
    output().SetJson("weights", weights);
  }

 private:
  // A line for each window, after one with no `from` for the time before them, so that a user's
  // lines add up to their totals.
  void WriteCsv(const ShareRow& row) override {
    TextRow names;
    for (const auto& [name, value] : row.labels) names.push_back(value);
    for (size_t i = 0; i < edges_.size(); ++i) {
      const Usage& window = row.account.windows[i];
      output().CsvRow(Joined(
          names, {i == 0 ? "" : period().Exact(edges_[i - 1]), period().Exact(edges_[i]),
                  NumberCell(window.raw), NumberCell(window.decayed), NumberCell(row.share)}));
    }
  }

  void WriteJson(const ShareRow& row) override {
    const std::vector<Usage>& windows = row.account.windows;
    nlohmann::json object = {
        {"raw_usage", row.account.Total().raw},
        {"decayed_usage", row.account.Total().decayed},
        {"share", NumberJson(row.share)},
        {"earlier", {{"usage", windows[0].raw}, {"decayed_usage", windows[0].decayed}}}};
    object.update(row.labels);
    for (size_t i = 0; i < kWallclock; ++i)
      object[std::string(kUsageKinds.at(i))] = row.account.amounts.at(i);
    for (size_t i = 1; i < windows.size(); ++i) {
      object["windows"].push_back({{"from", period().Exact(edges_[i - 1])},
                                   {"to", period().Exact(edges_[i])},
                                   {"usage", windows[i].raw},
                                   {"decayed_usage", windows[i].decayed}});
    }
    output().JsonRow(object);
  }

  void AddSummary(const ShareRow& row) override {
    const Values raw = ColumnOf(row, &Usage::raw);
    totals_.Add(Joined({row.Name(), NumberCell(row.account.Total().raw),
                        NumberCell(row.account.Total().decayed), ShareCell(row)},
                       Trend(raw.size() <= 60 ? Sparkline(raw) : "")));
  }

  void AddDetails(const ShareRow& row) override {
    // Thirty lines a user are worth scrolling through only when asked for.
    if (!period().step && !for_page()) return;
    for (size_t i = 0; i < edges_.size(); ++i) {
      const auto& [used, left] = row.account.windows[i];
      if (used == 0) continue;
      windows_.Add({row.Name(), i == 0 ? "earlier" : period().Brief(edges_[i - 1]),
                    period().Brief(edges_[i]), NumberCell(used), NumberCell(left),
                    fmt::format("{}%", RoundPercent(100 * left / used))});
    }
  }

  void AddCharts(const ShareRow& row, std::vector<Chart>& charts) override {
    charts.push_back({.title = row.Name() + (row.share ? ": " + ShareCell(row) : ""),
                      .caption = "Usage in each window, and what decay has left of it.",
                      .scale = "usage",
                      .edges = edges_,
                      .bars = {ColumnOf(row, &Usage::decayed), "still counts"},
                      .behind = {ColumnOf(row, &Usage::raw), "used"}});
  }

  static std::string ShareCell(const ShareRow& row) {
    return row.share ? NumberCell(row.share) + "%" : "";
  }

  const std::vector<Millis>& edges_;
  const std::string who_;
  ReportTable& totals_ =
      output().AddTable({"Weighted usage of all time, and each one's share of what still counts",
                         {who_},
                         Joined({"RAW USAGE", "DECAYED USAGE", "SHARE"}, Trend("WINDOWS")),
                         {"SHARE", "DECAYED USAGE"}});
  ReportTable& windows_ = output().AddTable({"Windows with usage",
                                             {who_},
                                             {"FROM", "TO", "USAGE", "STILL COUNTS", "PART"},
                                             {"FROM", "USAGE"}});
};

std::string DecayNote(const ShareSettings& settings) {
  const auto describe = [](absl::Duration half_life) {
    return half_life == absl::ZeroDuration() ? "0 (no decay)" : DescribeDuration(half_life);
  };
  std::string note = "The half-life is " + describe(settings.half_life);
  for (const auto& [kind, half_life] : settings.half_lives) {
    note += fmt::format(", for {} {}", kind, describe(half_life));
  }
  return note +
         ". Decay is continuous: the scheduler has no windows, and these are only the report's.";
}

}  // namespace

absl::Status CheckShareSelector(const Selector& selector) {
  RETURN_IF_ERROR(GroupingOf(selector, {"user", "project"}).status());
  return CheckReportKeys(selector, {"user", "project", "by"});
}

absl::Status WriteSharesReport(const ShareReportInput& input, const ReportRequest& request,
                               std::ostream& out) {
  ASSIGN_OR_RETURN(std::vector<ShareRow> rows, ShareRows(input.accounts, request.selector));
  ShareWriter writer(request, input, rows.front().labels, out);
  for (std::string& note : ShareNotes(input.settings)) writer.output().Note(std::move(note));
  if (!rows.front().share)
    writer.output().Note(
        "No usage still counts, so there are no shares. For old files, give an earlier --at.");
  for (const std::string& note : input.notes) writer.output().Note(note);
  if (request.format == ReportFormat::kTable && !request.period.step)
    writer.output().Note("--step 1d lists the usage in each window.");
  for (ShareRow& row : rows) {
    const double rank = row.account.Total().decayed;
    writer.Add(std::move(row), rank);
  }
  return writer.Finish();
}

std::vector<std::pair<std::string, int>> WeightsInForce(const ShareSettings& settings) {
  std::vector<std::pair<std::string, int>> weights = {{"cpu", 0}, {"mem", 0}, {"io", 0}};
  for (const auto& [name, weight] : settings.weights) {
    const auto known = std::ranges::find(weights, name, &std::pair<std::string, int>::first);
    (known == weights.end() ? weights.emplace_back(name, 0) : *known).second =
        RoundPercent(100 * weight / settings.WeightSum());
  }
  return weights;
}

std::vector<std::string> ShareNotes(const ShareSettings& settings) {
  std::vector<std::string> names;
  std::vector<std::string> percents;
  for (const auto& [name, percent] : WeightsInForce(settings)) {
    names.push_back(name);
    percents.push_back(std::to_string(percent));
  }
  std::vector<std::string> notes = {fmt::format("The weights in force, in percent, are {} = {}.",
                                                Join(names, "/"), Join(percents, "/"))};
  if (std::abs(settings.WeightSum() - 1) > 1e-9) {
    notes.push_back(
        fmt::format("The weights sum to {:g}, not 1. The scheduler divides each by that sum, but "
                    "qmon shows a third each (33%) whenever the sum is not 1, "
                    "and would save those thirds if its dialog were applied.",
                    settings.WeightSum()));
  }
  for (const auto& [name, weight] : settings.weights) {
    if (weight == 0) continue;
    if (name == kUsageKinds[kWallclock]) {
      notes.emplace_back(
          "wallclock is counted here as slots x run time. Son of Grid Engine 8.1.9 ignores it, "
          "except in the sum of the weights.");
    } else if (std::ranges::count(kUsageKinds, name) == 0) {
      notes.push_back(fmt::format(
          "Accounting records no {}, so that weight adds no usage and only lessens the others.",
          name));
    }
  }
  notes.emplace_back(
      "Usage is the weighted sum of cpu (CPU seconds), mem (GB x CPU seconds) and io (GB).");
  if (settings.cpu != CpuCharge::kAsRecorded) {
    notes.push_back(fmt::format(
        "The cell has only {}, so cpu here is {}, as the scheduler charges it, and differs from "
        "qacct's. The scheduler's mem cannot be rebuilt from accounting, and is as recorded.",
        settings.cpu == CpuCharge::kReserved ? "SHARETREE_RESERVED_USAGE" : "ACCT_RESERVED_USAGE",
        settings.cpu == CpuCharge::kReserved ? "slots x run time" : "user and system time"));
  }
  notes.insert(notes.end(), settings.notes.begin(), settings.notes.end());
  notes.push_back(DecayNote(settings));
  notes.emplace_back(
      "Running jobs are not in accounting, so the scheduler's usage is higher while they run. "
      "Holding a GPU (-l gpu) adds no usage.");
  return notes;
}

}  // namespace usage_adapter
