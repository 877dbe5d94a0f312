#include <charconv>
#include <cmath>
#include <set>

#include "base/csv.h"
#include "history/csv_files.h"

namespace usage_adapter {
namespace {

// An export has millions of numbers and times, and general formatters would take most of its work.

void AppendDigits(int64_t number, size_t count, std::string& text) {
  text.append(count, '0');
  for (auto digit = text.rbegin(); number > 0; number /= 10)
    *digit++ = static_cast<char>('0' + number % 10);
}

void AppendFraction(int64_t thousandths, std::string& text) {
  if (thousandths == 0) return;
  text += '.';
  AppendDigits(thousandths, 3, text);
  while (text.back() == '0') text.pop_back();
}

void AppendThousandths(int64_t thousandths, std::string& text) {
  std::array<char, 20> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), thousandths / 1000).ptr);
  AppendFraction(thousandths % 1000, text);
}

// Writes the rows of one series after another.
class RowWriter {
 public:
  RowWriter(std::vector<std::string> labels, std::ostream& out)
      : labels_(std::move(labels)), out_(out) {
    TextRow header = {"time", "metric", "value"};
    header.insert(header.end(), labels_.begin(), labels_.end());
    header.insert(header.end(), kSpanColumns.begin(), kSpanColumns.end());
    text_ = CsvLine(header);
  }

  absl::Status Write(const HistoryReader& history, const StoredSeries& series, Millis from,
                     Millis to) {
    const SeriesKey& key = series.key;
    metric_cell_ = fmt::format("Z,{},", key.metric->name);
    TextRow cells = {""};
    for (const std::string& label : labels_) cells.emplace_back(LabelIn(key.labels, label));
    label_cells_ = CsvLine(cells);
    label_cells_.back() = ',';
    last_cell_ = key.estimated ? ",true\n" : ",\n";

    std::optional<Span> held;
    RETURN_IF_ERROR(history.ReadParts(series, from, to, [&](const Timeline& part) {
      for (Span span : part) {
        if (key.metric->unit == Unit::kTotal) {
          // It is a running total, as the metric is served. A first rise needs a baseline before
          // it.
          if (!held && span.value > 0) held = Span::Sample(span.from - 1, span.from, 0);
          span = Span::Sample(span.from, span.to, span.value + (held ? held->value : 0));
        }
        if (held && held->Join(span)) continue;
        if (held) Append(*held);
        held = span;
      }
      return text_.size() < kBlock ? absl::OkStatus() : Flush();
    }));
    if (held) Append(*held);
    return absl::OkStatus();
  }

  absl::Status Flush() {
    out_ << text_ << std::flush;
    text_.clear();
    return out_ ? absl::OkStatus() : Unavailable("cannot write the export");
  }

  int64_t rows() const { return rows_; }

 private:
  static constexpr size_t kBlock = 1 << 16;

  void AppendTime(Millis time) {
    if (time / kDayMs != day_) {
      day_ = time / kDayMs;
      date_ = absl::FormatCivilTime(absl::CivilDay() + day_) + "T";
    }
    text_ += date_;
    AppendDigits(time % kDayMs / kHourMs, 2, text_);
    AppendDigits(time % kHourMs / kMinuteMs, 2, text_ += ':');
    AppendDigits(time % kMinuteMs / 1000, 2, text_ += ':');
    AppendFraction(time % 1000, text_);
  }

  void Append(const Span& span) {
    ++rows_;
    AppendTime(span.from);
    AppendThousandths(std::llround(span.value * 1000), text_ += metric_cell_);
    AppendThousandths(span.length(), text_ += label_cells_);
    if (span.IsRolledUp()) {
      AppendThousandths(std::llround(span.peak * 1000), text_ += ',');
      AppendThousandths(span.over_100, text_ += ',');
    } else {
      text_ += ",,";
    }
    text_ += last_cell_;
  }

  const std::vector<std::string> labels_;
  std::ostream& out_;
  std::string text_;
  int64_t rows_ = 0;
  int64_t day_ = -1;
  std::string date_;
  // What every row of the series has, with the marks around it.
  std::string metric_cell_;
  std::string label_cells_;
  std::string_view last_cell_;
};

}  // namespace

absl::StatusOr<int64_t> WriteCsvSamples(const HistoryReader& history,
                                        const CsvExportOptions& options, std::ostream& out) {
  const auto for_each_selected = [&](const OnSeries& visit) {
    return history.ForEachSeries(nullptr, [&](StoredSeries series) {
      return !options.selects || options.selects(series.key) ? visit(std::move(series))
                                                             : absl::OkStatus();
    });
  };
  std::set<std::string> used;
  RETURN_IF_ERROR(for_each_selected([&](const StoredSeries& series) {
    for (const auto& [name, value] : series.key.labels) used.insert(name);
    return absl::OkStatus();
  }));
  std::vector<std::string> labels;
  for (const std::string_view label : kLabelColumns) {
    if (used.erase(std::string(label)) > 0) labels.emplace_back(label);
  }
  labels.insert(labels.end(), used.begin(), used.end());

  RowWriter writer(std::move(labels), out);
  RETURN_IF_ERROR(for_each_selected([&](const StoredSeries& series) {
    return writer.Write(history, series, options.from, options.to);
  }));
  RETURN_IF_ERROR(writer.Flush());
  return writer.rows();
}

}  // namespace usage_adapter
