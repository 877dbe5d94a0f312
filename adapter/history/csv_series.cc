// The second half of an import: from sorted rows to timelines.

#include <cmath>

#include "history/csv_files.h"

namespace usage_adapter {

// Makes timelines of the rows of one series after another.
class CsvImport::SeriesBuilder {
 public:
  SeriesBuilder(CsvImport& import, const OnImported& take) : import_(import), take_(take) {}

  absl::Status Add(std::string_view key, std::string_view bytes) {
    if (key != day_key_) {
      const bool is_same_series = Spool::NameIn(key) == Spool::NameIn(day_key_);
      RETURN_IF_ERROR(EndDay(/*ends_series=*/!is_same_series));
      if (!is_same_series) {
        ASSIGN_OR_RETURN(key_, KeyNamed(Spool::NameIn(key)));
      }
      day_key_ = key;
    }
    while (!bytes.empty()) day_.push_back(TakeValue<Row>(bytes));
    return absl::OkStatus();
  }

  absl::Status Finish() {
    RETURN_IF_ERROR(EndDay(/*ends_series=*/true));
    if (falls_ > 0) {
      import_.notes_.push_back(
          fmt::format("A total falls {} time{}, at line{} {}{}. That may be a restart, or "
                      "applications leaving the list, so the count goes on from the lower value",
                      falls_, falls_ == 1 ? "" : "s", falls_ == 1 ? "" : "s", Join(fall_lines_),
                      falls_ > fall_lines_.size() ? " and others" : ""));
    }
    return absl::OkStatus();
  }

  bool took_any() const { return took_any_; }

 private:
  // An empty value. It still ends the sample before it.
  static constexpr double kMissing = -1;
  static constexpr size_t kPartSize = 1 << 14;
  // InferEnds() looks no further from a sample than this, either way.
  static constexpr size_t kContext = 5;

  absl::StatusOr<Span> SpanOf(const Row& row) const {
    std::array<double, Row::kNumbers> numbers = row.numbers;
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (row.doubts.at(i) == 0) continue;
      ASSIGN_OR_RETURN(numbers.at(i),
                       WithContext(kNumberColumns.at(i),
                                   import_.numbers_.Settle({numbers.at(i), row.doubts.at(i)})));
    }
    auto [value, peak, seconds, over] = numbers;
    if (peak < 0 || value == kMissing) peak = value;
    seconds = std::max(seconds, 0.0);
    if (over < 0) over = IsOver100(value) ? seconds : 0;
    const Metric& metric = *key_.metric;
    if (metric.unit == Unit::kPercent && IsOver100(std::max(value, peak))) {
      return BadRequest("{} is at most 100, not {}", metric.name, std::max(value, peak));
    }
    if (peak < value || over > seconds || seconds > 1e9)
      return BadRequest("its peak or its seconds do not fit its value");
    const Millis length = std::llround(seconds * 1000);
    return Span{row.time, length == 0 ? 0 : row.time + length, value, peak,
                std::llround(over * 1000)};
  }

  absl::Status Contradiction(const Row& earlier) const {
    const std::vector<std::string>& unknown = import_.unknown_columns_;
    return BadRequest(
        "line {} has another value for the same time and labels{}", earlier.line,
        unknown.empty()
            ? ""
            : fmt::format(
                  ". If {} tells them apart, rename it to a label such as source, or keep only one",
                  ListSome(unknown)));
  }

  // The history keeps each rise. The first total, and one that has fallen, is a baseline.
  Span RiseOf(const Span& total, size_t line) {
    const std::optional<double> before = std::exchange(last_total_, total.value);
    if (before > total.value && ++falls_ <= 5) fall_lines_.push_back(std::to_string(line));
    return Span::Sample(total.from, total.to,
                        std::max(0.0, total.value - before.value_or(total.value)));
  }

  absl::Status EndDay(bool ends_series) {
    const auto order = [](const Row& row) { return std::pair(row.time, row.line); };
    if (!std::ranges::is_sorted(day_, {}, order)) std::ranges::sort(day_, {}, order);
    const Row* last = nullptr;
    double last_value = 0;
    for (const Row& row : day_) {
      const absl::StatusOr<Span> span = SpanOf(row);
      if (!span.ok()) {
        import_.Refuse(row.line, span.status());
      } else if (last != nullptr && last->time == row.time) {
        if (span->value != last_value) import_.Refuse(row.line, Contradiction(*last));
      } else {
        last = &row;
        last_value = span->value;
        samples_.push_back(key_.metric->unit == Unit::kTotal && span->value != kMissing
                               ? RiseOf(*span, row.line)
                               : *span);
      }
    }
    day_.clear();
    return ends_series || samples_.size() >= kPartSize ? Give(ends_series) : absl::OkStatus();
  }

  absl::Status Give(bool ends_series) {
    Timeline part = samples_;
    InferEnds(part, import_.options_.max_gap);
    if (!ends_series) part.resize(part.size() - kContext);
    part.erase(part.begin(), part.begin() + static_cast<ptrdiff_t>(given_));
    std::erase_if(part, [](const Span& span) { return span.value == kMissing; });
    samples_.erase(samples_.begin(), samples_.end() - (ends_series ? 0 : 2 * kContext));
    given_ = ends_series ? 0 : kContext;

    const bool begins = !has_begun_;
    has_begun_ = !ends_series && (has_begun_ || !part.empty());
    if (ends_series) last_total_.reset();
    if (part.empty() || !import_.problems_.empty()) return absl::OkStatus();
    took_any_ = true;
    return take_({key_, std::move(part)}, begins);
  }

  CsvImport& import_;
  const OnImported& take_;
  bool took_any_ = false;
  size_t falls_ = 0;
  std::vector<std::string> fall_lines_;

  // The rest is of the series at hand.
  SeriesKey key_;
  std::string day_key_;
  std::vector<Row> day_;
  // They have no ends yet. The first `given_` are only there for their spacings.
  Timeline samples_;
  size_t given_ = 0;
  bool has_begun_ = false;
  std::optional<double> last_total_;
};

absl::Status CsvImport::ForEachPart(const OnImported& take) {
  SeriesBuilder builder(*this, take);
  const auto total = static_cast<size_t>(rows_.size());
  size_t done = 0;
  RETURN_IF_ERROR(rows_.ForEach([&](std::string_view key, std::string_view bytes) {
    if (++done % 64 == 0 && options_.on_progress) options_.on_progress("Storing", done, total);
    return builder.Add(key, bytes);
  }));
  RETURN_IF_ERROR(builder.Finish());
  std::vector<std::string> lines;
  lines.reserve(problems_.size());
  for (const auto& [line, problem] : problems_) lines.push_back(problem);
  if (!lines.empty()) return BadRequest("{}", Join(lines, "\n"));
  return builder.took_any() ? absl::OkStatus()
                            : BadRequest("{} has a header but no samples", name_);
}

}  // namespace usage_adapter
