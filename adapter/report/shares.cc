#include "report/shares.h"

#include <array>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"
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

}  // namespace usage_adapter
