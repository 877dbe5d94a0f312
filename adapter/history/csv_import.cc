// The first half of an import: from text to sorted rows.

#include <set>
#include <unordered_map>

#include "base/json.h"
#include "base/text.h"
#include "history/csv_files.h"
#include "model/hpa_state.h"
#include "model/recorded.h"
#include "model/short_names.h"

namespace usage_adapter {
namespace {

absl::StatusOr<const Metric*> ReadMetric(std::string_view name) {
  if (name.empty()) return BadRequest("its metric is empty");
  const Metric* metric = RecordedMetric(Lowercase(Trim(name)));
  if (metric == nullptr) {
    ASSIGN_OR_RETURN(metric, FindMetric(Trim(name)));
  }
  if (const Metric* feed = RecordedMetric(metric->feed)) return feed;
  return BadRequest("the history keeps no {}", metric->name);
}

// As a poll labels totals, so that the two can never be added up.
absl::Status KeepQueueAndSource(ItemLabels& labels) {
  std::erase_if(labels, [](const auto& label) {
    return label.first == "partition" && label.second == kDefaultPartition;
  });
  for (const auto& [name, value] : labels) {
    if (name != "queue" && name != "cohort" && name != "source") {
      return BadRequest("preemptions are kept for each queue, not for each {}; add them up first",
                        name);
    }
  }
  return absl::OkStatus();
}

// The labels that reports read as more than names.
absl::Status CheckMeanings(const SeriesKey& key) {
  const auto label = [&](const char* name) { return LabelIn(key.labels, name); };
  if (const std::string_view slices = label("gpu_slices");
      !slices.empty() && (slices.size() > 1 || slices < "1" || slices > "8"))
    return BadRequest("gpu_slices is \"{}\", not a whole number from 1 to 8", Excerpt(slices, 60));
  if (const std::string_view share = label("gpu_share");
      !share.empty() && share != kOwnShare && share != kWholeDevice)
    return BadRequest("gpu_share is \"{}\", not {} or {}", Excerpt(share, 60), kOwnShare,
                      kWholeDevice);
  if (key.labels.contains("cohort") && key.labels.contains("queue"))
    return BadRequest("it names a queue and a cohort; a row is of one or the other");
  if (key.metric->scope == Scope::kHpa && label("hpa").empty())
    return BadRequest("{} needs the column hpa", key.metric->name);
  if (key.metric == &kHpaState && std::ranges::count(kHpaStateNames, label("hpa_state")) == 0)
    return BadRequest("hpa_state is \"{}\", not one of {}", Excerpt(label("hpa_state"), 60),
                      Join(TextRow(kHpaStateNames.begin(), kHpaStateNames.end())));
  return absl::OkStatus();
}

// The full paths that end in `name`, among the queues that a row of `source` could mean.
std::set<std::string> PathsEndingIn(const std::string& name, const std::string& source,
                                    const std::multimap<std::string, ShortNames>& by_source) {
  std::set<std::string> paths;
  for (const auto& [owner, queues] : by_source) {
    if (!source.empty() && !owner.empty() && owner != source) continue;
    for (const auto* queue : queues.Find(name)) paths.insert(queue->first);
  }
  return paths;
}

}  // namespace

// Gathers rows by series, and spools them whenever there are many.
class CsvImport::RowReader {
 public:
  RowReader(CsvImport& import, const CsvColumns& columns) : import_(import), columns_(columns) {
    std::ranges::transform(kNumberColumns, numbers_.begin(),
                           std::bind_front(&CsvColumns::PositionOf, &columns));
  }

  absl::Status Add(const TextRow& cells, size_t line) {
    ASSIGN_OR_RETURN(Gathered * series, SeriesOf(cells));
    if (const std::string& time = cells[time_]; time != last_time_text_ || time.empty()) {
      ASSIGN_OR_RETURN(const absl::Time parsed,
                       ParseLocalTime(time, import_.options_.zone, import_.options_.date_order));
      last_time_text_ = time;
      last_time_ = absl::ToUnixMillis(parsed);
    }
    Row row{.time = last_time_, .numbers = {-1, -1, -1, -1}, .line = static_cast<uint32_t>(line)};
    for (size_t i = 0; i < Row::kNumbers; ++i) {
      const std::string_view cell = CellAt(cells, numbers_.at(i));
      if (cell.empty()) continue;
      const bool is_value = i < 2;
      const auto number =
          import_.numbers_.Read(cell, is_value && series->metric->unit == Unit::kPercent);
      if (!number.ok()) return WithContext(kNumberColumns.at(i), number.status());
      if (const std::optional<CsvNumbers::Number>& given = *number) {
        row.numbers.at(i) = given->value;
        row.doubts.at(i) = given->doubt;
      }
    }
    series->rows.push_back(row);
    ++waiting_;
    return absl::OkStatus();
  }

  bool IsFull() const { return waiting_ >= kMostRows || series_.size() >= kMostSeries; }

  absl::Status Flush() {
    for (auto& [cells, series] : series_) {
      std::vector<Row> rows = std::exchange(series.rows, {});
      const auto day_of = [](const Row& row) { return row.time / kDayMs; };
      if (!std::ranges::is_sorted(rows, {}, day_of)) std::ranges::stable_sort(rows, {}, day_of);
      for (auto first = rows.begin(); first != rows.end();) {
        const auto last = std::ranges::upper_bound(first, rows.end(), day_of(*first), {}, day_of);
        RETURN_IF_ERROR(import_.rows_.Add(Spool::KeyOf(series.name, first->time),
                                          BytesOf(std::span(first, last))));
        first = last;
      }
    }
    waiting_ = 0;
    if (series_.size() >= kMostSeries) series_.clear();
    return absl::OkStatus();
  }

  const QueuesBySource& queues() const { return queues_; }

 private:
  static constexpr size_t kMostRows = 1 << 16;
  static constexpr size_t kMostSeries = 1 << 13;

  struct Gathered {
    const Metric* metric = nullptr;
    std::string name{};
    std::vector<Row> rows{};
  };

  static std::string_view CellAt(const TextRow& cells, size_t position) {
    return position == CsvColumns::kAbsent ? std::string_view() : cells[position];
  }

  absl::StatusOr<Gathered*> SeriesOf(const TextRow& cells) {
    identity_.assign(cells[metric_]).append(1, '\0').append(CellAt(cells, estimated_));
    for (const auto& [label, position] : columns_.labels())
      identity_.append(1, '\0').append(cells[position]);
    if (const auto seen = series_.find(identity_); seen != series_.end()) return &seen->second;
    ASSIGN_OR_RETURN(const SeriesKey key, KeyOf(cells));
    if (key.metric->scope == Scope::kQueue && key.labels.contains("queue"))
      queues_[std::string(LabelIn(key.labels, "source"))][key.labels.at("queue")] = true;
    return &(series_[identity_] = {key.metric, NameOf(key)});
  }

  absl::StatusOr<SeriesKey> KeyOf(const TextRow& cells) const {
    const std::string estimated = Lowercase(CellAt(cells, estimated_));
    if (!estimated.empty() && estimated != "true" && estimated != "false") {
      return BadRequest("estimated is \"{}\", not true or false", Excerpt(estimated, 60));
    }
    SeriesKey key{.estimated = estimated == "true"};
    ASSIGN_OR_RETURN(key.metric, ReadMetric(cells[metric_]));
    ItemLabels& labels = key.labels;
    for (const auto& [label, position] : columns_.labels()) {
      const std::string& value = cells[position];
      if (AsUtf8(value) != value)
        return BadRequest("its {} is not UTF-8; save the file as CSV UTF-8", Excerpt(label, 60));
      if (!value.empty()) labels.emplace_hint(labels.end(), label, value);
    }
    if (!import_.options_.source.empty()) labels.emplace("source", import_.options_.source);
    if (key.metric->scope == Scope::kQueue && !labels.contains("cohort") &&
        labels.emplace("queue", kRootQueue).second && columns_.labels().contains("queue")) {
      return BadRequest("its queue is empty; write root for the whole cluster");
    }
    key.AddDefaultPartition();
    if (key.metric->unit == Unit::kTotal) RETURN_IF_ERROR(KeepQueueAndSource(labels));
    if (auto name = labels.extract("deployment"))
      labels.emplace("workload", "Deployment/" + name.mapped());
    if (auto name = labels.extract("statefulset"))
      labels.emplace("workload", "StatefulSet/" + name.mapped());
    if (labels.contains("pod")) labels.emplace("workload", "Pod/" + labels["pod"]);
    RETURN_IF_ERROR(CheckMeanings(key));
    return key;
  }

  CsvImport& import_;
  const CsvColumns& columns_;
  // The positions of columns.
  const size_t time_ = columns_.PositionOf("time");
  const size_t metric_ = columns_.PositionOf("metric");
  const size_t estimated_ = columns_.PositionOf("estimated");
  std::array<size_t, Row::kNumbers> numbers_{};

  // By the cells that tell series apart, as they are written.
  std::unordered_map<std::string, Gathered> series_;
  std::string identity_;
  size_t waiting_ = 0;
  QueuesBySource queues_;
  std::string last_time_text_;
  Millis last_time_ = 0;
};

std::string CsvImport::NameOf(const SeriesKey& key) {
  return fmt::format("{} {:d}{}", key.metric->name, key.estimated, EncodeLabels(key.labels));
}

absl::StatusOr<SeriesKey> CsvImport::KeyNamed(std::string_view name) {
  const size_t space = name.find(' ');
  ASSIGN_OR_RETURN(ItemLabels labels, DecodeLabels(name.substr(space + 2)));
  return SeriesKey{RecordedMetric(name.substr(0, space)), std::move(labels),
                   name[space + 1] == '1'};
}

void CsvImport::Refuse(size_t line, const absl::Status& problem) {
  if (!problem.ok() && !HasEnoughProblems())
    problems_.emplace(line, fmt::format("{}:{}: {}", name_, line, MessageOf(problem)));
}

// A name that no path ends in stays as it is, since Grid Engine's queues have no paths.
absl::Status CsvImport::CompleteQueueNames(const QueuesBySource& own, const QueuesBySource& held) {
  std::multimap<std::string, ShortNames> by_source;
  for (const QueuesBySource* known : {&own, &held}) {
    for (const auto& [source, queues] : *known) by_source.emplace(source, ShortNames(queues));
  }
  // By source and name.
  std::map<std::pair<std::string, std::string>, std::string> renamed;
  for (const auto& [source, queues] : own) {
    for (const auto& [name, leaf] : queues) {
      const auto holds_it = [&, &source = source, &name = name](const auto& known) {
        return (source.empty() || known.first == source) && !known.first.empty() &&
               known.second.contains(name);
      };
      if (IsQueuePath(name) || std::ranges::any_of(held, holds_it)) continue;
      const std::set<std::string> paths = PathsEndingIn(name, source, by_source);
      if (paths.size() > 1)
        return BadRequest("{}: several queues are named {}; give the full path of one: {}", name_,
                          Excerpt(name, 100), ListSome({paths.begin(), paths.end()}));
      if (!paths.empty()) renamed[{source, name}] = *paths.begin();
    }
  }
  if (renamed.empty()) return absl::OkStatus();
  std::vector<std::string> told;
  told.reserve(renamed.size());
  for (const auto& [from, path] : renamed) told.push_back(from.second + " as " + path);
  notes_.push_back("Short names of queues were read as their paths: " + ListSome(told));

  ASSIGN_OR_RETURN(Spool again, Spool::Open());
  RETURN_IF_ERROR(rows_.ForEach([&](std::string_view key, std::string_view bytes) -> absl::Status {
    const std::string_view name = Spool::NameIn(key);
    ASSIGN_OR_RETURN(SeriesKey series, KeyNamed(name));
    const auto path = renamed.find({std::string(LabelIn(series.labels, "source")),
                                    std::string(LabelIn(series.labels, "queue"))});
    if (path != renamed.end()) series.labels["queue"] = path->second;
    return again.Add(NameOf(series).append(key.substr(name.size())), bytes);
  }));
  rows_ = std::move(again);
  return absl::OkStatus();
}

absl::StatusOr<CsvImport> CsvImport::Read(Input& input, CsvImportOptions options,
                                          const QueuesBySource& held) {
  ASSIGN_OR_RETURN(CsvRows file,
                   CsvRows::Open(input, {.required = {"time", "metric", "value"},
                                         .optional = {kSpanColumns.begin(), kSpanColumns.end()},
                                         .labels = {kLabelColumns.begin(), kLabelColumns.end()}}));
  const CsvColumns& columns = file.columns();
  ASSIGN_OR_RETURN(Spool spool, Spool::Open());
  CsvImport import(input.name(), std::move(options), columns, std::move(spool));
  if (!columns.unknown().empty())
    import.notes_.push_back("These columns were passed over: " + ListSome(columns.unknown()));
  RowReader rows(import, columns);
  const auto goes_on = [&](size_t line) -> absl::StatusOr<bool> {
    if (line % 50'000 == 0 && import.options_.on_progress)
      import.options_.on_progress("Reading", input.taken(), input.size());
    if (rows.IsFull()) RETURN_IF_ERROR(rows.Flush());
    return !import.HasEnoughProblems();
  };
  RETURN_IF_ERROR(file.Visit({std::bind_front(&RowReader::Add, &rows),
                              std::bind_front(&CsvImport::Refuse, &import), goes_on}));
  RETURN_IF_ERROR(rows.Flush());
  RETURN_IF_ERROR(import.CompleteQueueNames(rows.queues(), held));
  // That finds the rest of the problems.
  if (!import.problems_.empty() || import.rows_.size() == 0)
    return import.ForEachPart(
        [](const HistorySeries& /*part*/, bool /*begins*/) { return absl::OkStatus(); });
  return import;
}

}  // namespace usage_adapter
