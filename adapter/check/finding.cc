#include "check/finding.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"

namespace usage_adapter {
namespace {

std::string_view NameOf(Finding::Severity severity) {
  return severity == Finding::Severity::kError ? "error" : "warning";
}

std::string Counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string MetricsText(const std::vector<ListedMetric>& metrics) {
  if (metrics.empty()) return "";
  std::vector<TextRow> rows = {
      {"HPA", "METRIC", "SERVED", "PREFIX TO ADD", "VALUE CHANGES", "NOTE"}};
  for (const ListedMetric& one : metrics) {
    rows.push_back({Excerpt(one.namespace_name + "/" + one.hpa), Excerpt(one.metric),
                    one.served ? "yes" : "no", one.prefix.empty() ? "-" : Excerpt(one.prefix),
                    one.changes ? "yes" : "no", Excerpt(one.note)});
  }
  return AlignColumns(rows, "# ") + "#\n";
}

}  // namespace

void Diagnosis::Add(const std::string& subject, Finding finding) {
  finding.subject = subject;
  findings.push_back(std::move(finding));
}

void Diagnosis::NoteUnchecked(std::string_view what, const absl::Status& why) {
  if (why.ok()) return;
  ++unchecked;
  notes.push_back(fmt::format("{} not checked: {}.", what, MessageOf(why)));
}

std::string Diagnosis::Summary() const {
  if (checked_nothing) return "Nothing could be checked.";
  std::string checked = Counted(hpas_checked, "HPA");
  if (scaled_objects_checked > 0)
    checked += (scaled_jobs_checked > 0 ? ", " : " and ") +
               Counted(scaled_objects_checked, "ScaledObject");
  if (scaled_jobs_checked > 0) checked += " and " + Counted(scaled_jobs_checked, "ScaledJob");
  return fmt::format(
      "{} found{}; {} checked.",
      findings.empty() ? "No problems" : Counted(findings.size(), "problem"),
      unchecked == 0 ? "" : fmt::format(", but {} went unchecked", Counted(unchecked, "part")),
      checked);
}

bool Diagnosis::HasErrors() const {
  return std::ranges::count(findings, Finding::Severity::kError, &Finding::severity) > 0;
}

std::string Diagnosis::ToText() const {
  std::string text = MetricsText(metrics);
  std::vector<std::string> manifests;
  std::set<std::string_view> printed;
  for (const Finding& finding : findings) {
    text += Wrap(fmt::format("{} ({}): {}", NameOf(finding.severity), finding.id, finding.subject),
                 "# ");
    text += Wrap("Problem: " + finding.problem, "#   ") + Wrap("Effect: " + finding.effect, "#   ");
    // On one line, so that a command can be copied.
    text += "#   Fix: " + Excerpt(finding.fix, 2000) + "\n#\n";
    if (!finding.manifest.empty() && printed.insert(finding.manifest).second) {
      manifests.push_back(finding.manifest);
    }
  }
  for (const std::string& note : notes) text += Wrap("Note: " + note, "# ");
  text += fmt::format("# {}{}\n", Summary(), manifests.empty() ? "" : " Corrected:");
  for (const std::string& manifest : manifests) text += "---\n" + manifest;
  return text;
}

std::string Diagnosis::ToJson() const {
  nlohmann::json json = {{"findings", nlohmann::json::array()},
                         {"notes", notes},
                         {"hpasChecked", hpas_checked},
                         {"scaledObjectsChecked", scaled_objects_checked},
                         {"scaledJobsChecked", scaled_jobs_checked},
                         {"unchecked", unchecked},
                         {"metrics", nlohmann::json::array()}};
  for (const ListedMetric& one : metrics) {
    json["metrics"].push_back({{"namespace", one.namespace_name},
                               {"hpa", one.hpa},
                               {"metric", one.metric},
                               {"served", one.served},
                               {"prefix", one.prefix},
                               {"changes", one.changes},
                               {"note", one.note}});
  }
  for (const Finding& finding : findings) {
    json["findings"].push_back({{"id", finding.id},
                                {"severity", NameOf(finding.severity)},
                                {"subject", finding.subject},
                                {"problem", finding.problem},
                                {"effect", finding.effect},
                                {"fix", finding.fix}});
    if (!finding.manifest.empty()) json["findings"].back()["manifest"] = finding.manifest;
  }
  return DumpJson(json) + "\n";
}

}  // namespace usage_adapter
