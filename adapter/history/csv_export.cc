#include "base/csv.h"
#include "history/csv_files.h"

namespace usage_adapter {
namespace {

std::string Seconds(Millis length) { return fmt::format("{}", static_cast<double>(length) / 1000); }

// A running total, as the metric is served. A first rise needs a baseline before it.
void RisesToTotals(Timeline& rises) {
  if (!rises.empty() && rises.front().value > 0) {
    rises.insert(rises.begin(), Span::Sample(rises.front().from - 1, rises.front().from, 0));
  }
  double total = 0;
  for (Span& span : rises) span = Span::Sample(span.from, span.to, total += span.value);
}

}  // namespace

absl::StatusOr<int64_t> WriteCsvSamples(const HistoryReader& history, std::ostream& out) {
  std::vector<std::string> labels(kLabelColumns.begin(), kLabelColumns.end());
  std::erase_if(labels, [&](const std::string& label) {
    return std::ranges::none_of(history.series(), [&](const StoredSeries& series) {
      return series.key.labels.contains(label);
    });
  });
  TextRow header = {"time", "metric", "value"};
  header.insert(header.end(), labels.begin(), labels.end());
  header.insert(header.end(), kSpanColumns.begin(), kSpanColumns.end());
  out << CsvLine(header);

  int64_t count = 0;
  for (const StoredSeries& series : history.series()) {
    ASSIGN_OR_RETURN(Timeline timeline, history.Read(series));
    if (series.key.metric->unit == Unit::kTotal) RisesToTotals(timeline);
    ItemLabels values = series.key.labels;
    for (const Span& span : timeline) {
      TextRow row = {absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", absl::FromUnixMillis(span.from),
                                      absl::UTCTimeZone()),
                     std::string(series.key.metric->name), fmt::format("{}", span.value)};
      for (const std::string& label : labels) row.push_back(values[label]);
      row.insert(
          row.end(),
          {Seconds(span.length()), span.IsRolledUp() ? fmt::format("{}", span.peak) : "",
           span.IsRolledUp() ? Seconds(span.over_100) : "", series.key.estimated ? "true" : ""});
      out << CsvLine(row);
    }
    count += std::ssize(timeline);
  }
  if (!out.flush()) return Unavailable("cannot write the export");
  return count;
}

}  // namespace usage_adapter
