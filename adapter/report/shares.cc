#include "report/shares.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
#include "model/quantity.h"
#include "query/plan.h"
#include "report/document.h"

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

std::string SharesJson(const std::vector<ShareRow>& rows, const ShareReportInput& input,
                       const Period& period, const std::vector<std::string>& notes) {
  nlohmann::json report = ReportJson(period, notes);
  report.update({{"at", period.Exact(period.to)},
                 {"half_life_seconds", NumberJson(absl::ToDoubleSeconds(input.settings.half_life))},
                 {"jobs", input.jobs},
                 {"skipped_lines", input.skipped_lines}});
  for (const auto& [name, percent] : WeightsInForce(input.settings)) {
    report["weights"][name] = percent;
  }
  for (const ShareRow& row : rows) {
    const std::vector<Usage>& windows = row.account.windows;
    nlohmann::json object = {
        {"raw_usage", row.account.Total().raw},
        {"decayed_usage", row.account.Total().decayed},
        {"share", NumberJson(row.share)},
        {"earlier", {{"usage", windows[0].raw}, {"decayed_usage", windows[0].decayed}}}};
    object.update(row.labels);
    for (size_t i = 0; i < kWallclock; ++i) {
      object[std::string(kUsageKinds.at(i))] = row.account.amounts.at(i);
    }
    for (size_t i = 1; i < windows.size(); ++i) {
      object["windows"].push_back({{"from", period.Exact(input.edges[i - 1])},
                                   {"to", period.Exact(input.edges[i])},
                                   {"usage", windows[i].raw},
                                   {"decayed_usage", windows[i].decayed}});
    }
    report["rows"].push_back(std::move(object));
  }
  return DumpJson(report) + "\n";
}

// A line for each window, after one with no `from` for the time before them, so that a user's lines
// add up to their totals.
std::string SharesCsv(const std::vector<ShareRow>& rows, const std::vector<Millis>& edges,
                      const Period& period) {
  std::vector<TextRow> lines(1);
  for (const auto& [name, value] : rows.front().labels) lines[0].push_back(name);
  lines[0].insert(lines[0].end(), {"from", "to", "usage", "decayed_usage", "share"});
  for (const ShareRow& row : rows) {
    for (size_t i = 0; i < edges.size(); ++i) {
      TextRow& line = lines.emplace_back();
      for (const auto& [name, value] : row.labels) line.push_back(value);
      line.insert(line.end(), {i == 0 ? "" : period.Exact(edges[i - 1]), period.Exact(edges[i]),
                               NumberCell(row.account.windows[i].raw),
                               NumberCell(row.account.windows[i].decayed), NumberCell(row.share)});
    }
  }
  return RenderCsv(lines);
}

Document SharesDocument(const std::vector<ShareRow>& rows, const std::vector<Millis>& edges,
                        const Period& period, bool for_page) {
  const std::string who = rows.front().labels.contains("user") ? "USER" : "PROJECT";
  ReportTable totals{"Weighted usage of all time, and each one's share of what still counts",
                     {{who, "RAW USAGE", "DECAYED USAGE", "SHARE", "WINDOWS"}}};
  ReportTable windows{"Windows with usage", {{who, "FROM", "TO", "USAGE", "STILL COUNTS", "PART"}}};
  Document document{.title = "Grid Engine shares",
                    .subtitle = fmt::format("at {}, with windows from {}", period.Brief(period.to),
                                            period.Describe())};
  for (const ShareRow& row : rows) {
    const Values raw = ColumnOf(row, &Usage::raw);
    const std::string share = row.share ? NumberCell(row.share) + "%" : "";
    totals.rows.push_back({row.Name(), NumberCell(row.account.Total().raw),
                           NumberCell(row.account.Total().decayed), share,
                           raw.size() <= 60 ? Sparkline(raw) : ""});
    for (size_t i = 0; i < edges.size(); ++i) {
      const auto& [used, left] = row.account.windows[i];
      if (used == 0) continue;
      windows.rows.push_back({row.Name(), i == 0 ? "earlier" : period.Brief(edges[i - 1]),
                              period.Brief(edges[i]), NumberCell(used), NumberCell(left),
                              fmt::format("{}%", RoundPercent(100 * left / used))});
    }
    document.charts.push_back({.title = row.Name() + (row.share ? ": " + share : ""),
                               .caption = "Usage in each window, and what decay has left of it.",
                               .edges = edges,
                               .values = ColumnOf(row, &Usage::decayed),
                               .values_name = "still counts",
                               .behind = raw,
                               .behind_name = "used"});
  }
  for (TextRow& cells : totals.rows) cells.resize(cells.size() - (for_page ? 1 : 0));
  document.tables = {totals};
  // Thirty lines a user are worth scrolling through only when asked for.
  if (period.step || for_page) document.tables.push_back(windows);
  return document;
}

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
  for (const Requirement& term : selector.requirements()) {
    const auto is_key = [](const std::string& value) {
      return value == "user" || value == "project";
    };
    if (term.key == "by" &&
        (term.op != Operator::kIn || !std::ranges::all_of(term.values, is_key))) {
      return BadRequest("write by=user, by=project or by in (user,project)");
    }
  }
  return CheckReportKeys(selector, {"user", "project", "by"});
}

absl::StatusOr<std::string> SharesReport(const ShareReportInput& input,
                                         const ReportRequest& request) {
  ASSIGN_OR_RETURN(const std::vector<ShareRow> rows, ShareRows(input.accounts, request.selector));
  std::vector<std::string> notes = ShareNotes(input.settings);
  if (!rows.front().share) {
    notes.emplace_back(
        "No usage still counts, so there are no shares. For old files, give an earlier --at.");
  }
  notes.insert(notes.end(), input.notes.begin(), input.notes.end());
  const Period& period = request.period;
  if (request.format == ReportFormat::kJson) return SharesJson(rows, input, period, notes);
  if (request.format == ReportFormat::kCsv) return SharesCsv(rows, input.edges, period);
  const bool for_page = request.format == ReportFormat::kHtml;
  Document document = SharesDocument(rows, input.edges, period, for_page);
  if (!for_page && !period.step) notes.emplace_back("--step 1d lists the usage in each window.");
  document.notes = notes;
  return for_page ? RenderPage(document, period) : RenderText(document);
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
  notes.push_back(DecayNote(settings));
  notes.emplace_back(
      "Running jobs are not in accounting, so the scheduler's usage is higher while they run. "
      "Holding a GPU (-l gpu) adds no usage.");
  return notes;
}

}  // namespace usage_adapter
