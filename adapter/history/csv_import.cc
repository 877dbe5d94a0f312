#include <cmath>
#include <map>
#include <unordered_map>

#include <nlohmann/json.hpp>

#include "base/csv.h"
#include "base/json.h"
#include "base/text.h"
#include "history/csv_files.h"
#include "model/timeline.h"

namespace usage_adapter {
namespace {

constexpr size_t kMostProblems = 10;

// "204.800" or "204,800". A percentage is never that large, and with commas between cells a point
// is surely a decimal one.
bool CouldMarkThousands(std::string_view text, char delimiter, bool is_percentage) {
  const size_t mark = text.find_first_of(".,");
  if (mark == 0 || mark > 3 || text.size() != mark + 4 || text[0] == '0') return false;
  return delimiter == ',' ? text[mark] == ',' : !is_percentage;
}

absl::StatusOr<double> ReadNumber(std::string_view cell, char delimiter, bool is_percentage) {
  std::string text(Trim(cell));
  if (text.ends_with('%')) text.pop_back();
  // Spreadsheets put one of these before the sign.
  for (const std::string_view space : {" ", "\u00A0", "\u202F"}) {
    if (text.ends_with(space)) text.resize(text.size() - space.size());
  }
  if (CouldMarkThousands(text, delimiter, is_percentage)) {
    return BadRequest(
        "\"{}\" is ambiguous, since its mark could be for thousands or for decimals; save it with "
        "no thousands separator",
        Excerpt(cell, 60));
  }
  std::ranges::replace(text, ',', '.');
  if (const double number = ParseNumber(text).value_or(-1); number >= 0 && number < 1e15) {
    return number;
  }
  return BadRequest("\"{}\" is not a number of 0 or more", Excerpt(cell, 60));
}

absl::StatusOr<const Metric*> ReadMetric(std::string_view name) {
  if (name.empty()) return BadRequest("its metric is empty");
  ASSIGN_OR_RETURN(const Metric* metric, FindMetric(Trim(name)));
  return FindMetric(metric->feed);
}

// As a poll labels totals, so that the two can never be added up.
absl::Status KeepQueueAndSource(ItemLabels& labels) {
  std::erase_if(labels, [](const auto& label) {
    return label.first == "partition" && label.second == kDefaultPartition;
  });
  for (const auto& [name, value] : labels) {
    if (name != "queue" && name != "source") {
      return BadRequest("preemptions are kept for each queue, not for each {}; add them up first",
                        name);
    }
  }
  return absl::OkStatus();
}

// The history keeps each rise. The first total, and one that has fallen, is a baseline.
void TotalsToRises(Timeline& totals) {
  double before = INFINITY;
  for (Span& span : totals) {
    span = Span::Sample(span.from, span.to,
                        std::max(0.0, span.value - std::exchange(before, span.value)));
  }
}

class SampleRows {
 public:
  SampleRows(CsvColumns columns, const CsvImportOptions& options)
      : columns_(std::move(columns)), options_(options) {}

  absl::Status Add(const TextRow& row, size_t line) {
    if (std::ranges::all_of(row, &std::string::empty)) return absl::OkStatus();
    RETURN_IF_ERROR(columns_.CheckWidth(row));
    // As when exports are joined end to end.
    if (EqualsIgnoringCase(columns_.Cell(row, "metric"), "metric")) return absl::OkStatus();
    ASSIGN_OR_RETURN(Gathered * series, SeriesOf(row));
    if (const std::string_view time = columns_.Cell(row, "time");
        time != time_text_ || time.empty()) {
      ASSIGN_OR_RETURN(const absl::Time parsed,
                       ParseLocalTime(time, options_.zone, options_.date_order));
      time_text_ = time;
      time_ = absl::ToUnixMillis(parsed);
    }
    ASSIGN_OR_RETURN(const Span span, SpanOf(row, *series->metric));
    series->rows.emplace_back(span, line);
    return absl::OkStatus();
  }

  // `refuse` is told of rows that contradict others.
  std::vector<HistorySeries> Finish(
      const std::function<void(size_t, const absl::Status&)>& refuse) {
    std::vector<HistorySeries> all;
    for (auto& [key, gathered] : series_) {
      auto rows = std::move(gathered.rows);
      std::ranges::stable_sort(rows, {}, [](const auto& row) { return row.first.from; });
      Timeline& timeline = all.emplace_back(HistorySeries{key}).timeline;
      for (size_t i = 0; i < rows.size(); ++i) {
        const Span& span = rows[i].first;
        if (i == 0 || span.from != rows[i - 1].first.from) {
          timeline.push_back(span);
        } else if (span.value != rows[i - 1].first.value) {
          refuse(rows[i].second,
                 BadRequest("line {} has another value for the same time and labels",
                            rows[i - 1].second));
        }
      }
      InferEnds(timeline, options_.max_gap);
      std::erase_if(timeline, [](const Span& span) { return span.value == kMissing; });
      if (key.metric->unit == Unit::kTotal) TotalsToRises(timeline);
    }
    return all;
  }

 private:
  // An empty value. It still ends the sample before it.
  static constexpr double kMissing = -1;

  struct Gathered {
    const Metric* metric = nullptr;
    std::vector<std::pair<Span, size_t>> rows{};
  };

  absl::StatusOr<Gathered*> SeriesOf(const TextRow& row) {
    std::string cells =
        fmt::format("{}\n{}", columns_.Cell(row, "metric"), columns_.Cell(row, "estimated"));
    for (const std::string_view label : kLabelColumns) {
      cells.append(1, '\0').append(columns_.Cell(row, label));
    }
    if (const auto seen = by_cells_.find(cells); seen != by_cells_.end()) return seen->second;
    ASSIGN_OR_RETURN(const SeriesKey key, KeyOf(row));
    return by_cells_[cells] = &series_.try_emplace(key, Gathered{key.metric}).first->second;
  }

  absl::StatusOr<SeriesKey> KeyOf(const TextRow& row) const {
    const std::string estimated = Lowercase(columns_.Cell(row, "estimated"));
    if (!estimated.empty() && estimated != "true" && estimated != "false") {
      return BadRequest("estimated is \"{}\", not true or false", Excerpt(estimated, 60));
    }
    SeriesKey key{.estimated = estimated == "true"};
    ASSIGN_OR_RETURN(key.metric, ReadMetric(columns_.Cell(row, "metric")));
    ItemLabels& labels = key.labels;
    for (const std::string_view label : kLabelColumns) {
      const std::string value(columns_.Cell(row, label));
      if (nlohmann::json::parse(DumpJson(value)) != value) {
        return BadRequest("its {} is not UTF-8; save the file as CSV UTF-8", label);
      }
      if (!value.empty()) labels.emplace(label, value);
    }
    if (!options_.source.empty()) labels.emplace("source", options_.source);
    if (key.metric->scope == Scope::kQueue && labels.emplace("queue", kRootQueue).second &&
        columns_.Has("queue")) {
      return BadRequest("its queue is empty; write root for the whole cluster");
    }
    key.AddDefaultPartition();
    if (key.metric->unit == Unit::kTotal) RETURN_IF_ERROR(KeepQueueAndSource(labels));
    if (auto name = labels.extract("deployment")) {
      labels.emplace("workload", "Deployment/" + name.mapped());
    }
    if (auto name = labels.extract("statefulset")) {
      labels.emplace("workload", "StatefulSet/" + name.mapped());
    }
    if (labels.contains("pod")) labels.emplace("workload", "Pod/" + labels["pod"]);
    return key;
  }

  absl::StatusOr<Span> SpanOf(const TextRow& row, const Metric& metric) const {
    const auto number = [&](std::string_view column, double otherwise) -> absl::StatusOr<double> {
      const std::string_view cell = columns_.Cell(row, column);
      return cell.empty() ? otherwise
                          : WithContext(column, ReadNumber(cell, columns_.delimiter(),
                                                           metric.IsPercentage()));
    };
    ASSIGN_OR_RETURN(const double value, number("value", kMissing));
    ASSIGN_OR_RETURN(const double peak, number("peak", value));
    ASSIGN_OR_RETURN(const double seconds, number("seconds", 0));
    ASSIGN_OR_RETURN(const double over, number("seconds_over_100", IsOver100(value) ? seconds : 0));
    if (metric.unit == Unit::kPercent && IsOver100(std::max(value, peak))) {
      return BadRequest("{} is at most 100, not {}", metric.name, std::max(value, peak));
    }
    if (peak < value || over > seconds || seconds > 1e9) {
      return BadRequest("its peak or its seconds do not fit its value");
    }
    const Millis length = std::llround(seconds * 1000);
    return Span{time_, length == 0 ? 0 : time_ + length, value, peak, std::llround(over * 1000)};
  }

  const CsvColumns columns_;
  const CsvImportOptions& options_;
  std::map<SeriesKey, Gathered> series_;
  std::unordered_map<std::string, Gathered*> by_cells_;
  std::string time_text_;
  Millis time_ = 0;
};

// Takes the next line off `rest`, with its ending, which may be a bare CR.
std::string_view TakeLine(std::string_view& rest) {
  size_t end = 0;
  while (end < rest.size() && rest[end] != '\n' && rest[end] != '\r') ++end;
  const std::string_view line =
      rest.substr(0, end + (rest.substr(end).starts_with("\r\n") ? 2 : 1));
  rest.remove_prefix(line.size());
  return line;
}

}  // namespace

absl::StatusOr<std::vector<HistorySeries>> ReadCsvSamples(std::string_view text,
                                                          const std::string& name,
                                                          const CsvImportOptions& options) {
  if (text.find('\0') != std::string_view::npos) {
    return BadRequest("{} is not UTF-8 text; save it as CSV UTF-8", name);
  }
  std::string_view rest = WithoutByteOrderMark(text);
  size_t line = 0;
  std::optional<CsvColumns> columns;
  while (!columns && !rest.empty() && line < 100) {
    ASSIGN_OR_RETURN(
        columns, WithContext(fmt::format("{}:{}", name, ++line), CsvColumns::Read(TakeLine(rest))));
  }
  if (!columns) return BadRequest("{} has no header with the columns time, metric and value", name);

  std::vector<std::string> problems;
  const auto refuse = [&](size_t where, const absl::Status& problem) {
    if (problem.ok() || problems.size() >= kMostProblems) return;
    problems.push_back(fmt::format("{}:{}: {}", name, where, MessageOf(problem)));
  };
  SampleRows rows(*columns, options);
  size_t row_began = line + 1;
  CsvReader reader(columns->delimiter(), [&](const TextRow& row) {
    refuse(line, rows.Add(row, line));
    row_began = line + 1;
    return absl::OkStatus();
  });
  absl::Status syntax;
  while (!rest.empty() && syntax.ok() && problems.size() < kMostProblems) {
    if (++line % 50'000 == 0 && options.on_progress) options.on_progress(text.size() - rest.size());
    const std::string_view next = TakeLine(rest);
    if (row_began == line && Trim(next).empty()) ++row_began;
    syntax = reader.Feed(next);
  }
  refuse(row_began, syntax.ok() ? reader.Finish() : syntax);
  std::vector<HistorySeries> all = rows.Finish(refuse);
  if (!problems.empty()) return BadRequest("{}", Join(problems, "\n"));
  std::erase_if(all, [](const HistorySeries& series) { return series.timeline.empty(); });
  if (all.empty()) return BadRequest("{} has a header but no samples", name);
  return all;
}

}  // namespace usage_adapter
