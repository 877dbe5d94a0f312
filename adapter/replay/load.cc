#include "replay/load.h"

#include "history/csv_rows.h"

namespace usage_adapter {
namespace {

// A restart of the adapter, or a slow start of the workload's only pod, is shorter.
constexpr Millis kShortGap = 10 * kMinuteMs;

// A file's rows, before the marks in their numbers can be understood.
class LoadRows {
 public:
  LoadRows(const CsvColumns& columns, absl::TimeZone zone, DateOrder date_order)
      : time_(columns.PositionOf("time")),
        load_(columns.PositionOf("load")),
        zone_(zone),
        date_order_(date_order),
        numbers_(columns.delimiter()) {}

  absl::Status Add(const TextRow& cells, size_t line) {
    ASSIGN_OR_RETURN(const absl::Time time,
                     WithContext("time", ParseLocalTime(cells[time_], zone_, date_order_)));
    ASSIGN_OR_RETURN(const std::optional<CsvNumbers::Number> number,
                     WithContext("load", numbers_.Read(cells[load_], /*is_at_most_100=*/false)));
    const Millis from = absl::ToUnixMillis(time);
    if (!rows_.empty() && from <= rows_.back().from) {
      return BadRequest("its time, {}, is not after that of line {}; rows must be in order of time",
                        Excerpt(cells[time_], 60), rows_.back().line);
    }
    const CsvNumbers::Number load = number.value_or(CsvNumbers::Number{Load::kUnknown});
    rows_.push_back({from, load.value, static_cast<uint32_t>(line), load.doubt});
    return absl::OkStatus();
  }

  absl::StatusOr<Load> Finish(const std::string& name) const {
    Load load;
    for (const Row& row : rows_) {
      const absl::StatusOr<double> value =
          &row == &rows_.back() ? Load::kUnknown : numbers_.Settle({row.value, row.doubt});
      if (!value.ok())
        return WithContext(fmt::format("{}:{}: load", name, row.line), value.status());
      load.Add(row.from, *value);
    }
    if (load.steps.empty())
      return BadRequest(
          "{} has an empty period: it needs a row with a load, and a later row to end the run",
          name);
    RETURN_IF_ERROR(WithContext(name, CheckReplayLength(load.to() - load.from())));
    return load;
  }

 private:
  struct Row {
    Millis from;
    double value;
    uint32_t line;
    char doubt;
  };

  size_t time_;
  size_t load_;
  absl::TimeZone zone_;
  DateOrder date_order_;
  CsvNumbers numbers_;
  std::vector<Row> rows_;
};

}  // namespace

absl::Status CheckReplayLength(Millis length) {
  constexpr Millis kMostDays = 731;
  if (length <= kMostDays * kDayMs) return absl::OkStatus();
  return BadRequest("the period is {} days long, and the limit is 2 years", length / kDayMs);
}

void Load::Add(Millis from, double value) {
  if (value >= 0 && !steps.empty() && !steps.back().IsKnown() &&
      from - steps.back().from <= kShortGap)
    steps.pop_back();
  if (value != (steps.empty() ? kUnknown : steps.back().value)) steps.push_back({from, value});
}

Millis Load::Unknown() const {
  Millis unknown = 0;
  for (size_t i = 0; i + 1 < steps.size(); ++i) {
    if (!steps[i].IsKnown()) unknown += steps[i + 1].from - steps[i].from;
  }
  return unknown;
}

absl::StatusOr<Load> Load::ReadCsv(Input& input, absl::TimeZone zone, DateOrder date_order) {
  constexpr size_t kEnoughProblems = 10;
  ASSIGN_OR_RETURN(CsvRows file, CsvRows::Open(input, {.required = {"time", "load"}}));
  LoadRows rows(file.columns(), zone, date_order);
  std::vector<std::string> problems;
  const auto on_problem = [&](size_t line, const absl::Status& problem) {
    problems.push_back(fmt::format("{}:{}: {}", input.name(), line, MessageOf(problem)));
  };
  RETURN_IF_ERROR(file.Visit({std::bind_front(&LoadRows::Add, &rows), on_problem,
                              [&](size_t /*line*/) { return problems.size() < kEnoughProblems; }}));
  if (!problems.empty()) return BadRequest("{}", Join(problems, "\n"));
  ASSIGN_OR_RETURN(Load load, rows.Finish(input.name()));
  if (const std::vector<std::string>& unknown = file.columns().unknown(); !unknown.empty())
    load.notes.push_back("These columns were passed over: " + ListSome(unknown) + ".");
  return load;
}

}  // namespace usage_adapter
