#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "report/document.h"
#include "report/reports.h"

namespace usage_adapter {

// Sends a report to its stream in the format asked for. Nothing is sent before the first row, so
// that a refusal leaves no half of a report.
class ReportOutput {
 public:
  ReportOutput(const ReportRequest& request, std::string title, std::ostream& out,
               std::string_view rows_key = "rows");

  void SetCsvHeader(TextRow header) { csv_header_ = std::move(header); }
  void CsvRow(const TextRow& cells);
  // `more` is further members, each after a comma.
  void JsonRow(const nlohmann::json& object, std::string_view more = "");
  // It is a member of the report itself.
  void SetJson(const std::string& key, const nlohmann::json& value);
  ReportTable& AddTable(ReportTable::Layout layout) {
    return document_.tables.emplace_back(std::move(layout));
  }
  Document& document() { return document_; }
  void Note(std::string note) { document_.notes.push_back(std::move(note)); }

  absl::Status Finish();

 private:
  const ReportRequest& request_;
  std::ostream& out_;
  std::string json_start_;
  Document document_;
  TextRow csv_header_;
  std::map<std::string, std::string> json_members_;
  bool begun_ = false;
};

// The rows of the highest ranks so far, highest first. Of equal ones the earlier come first.
template <typename Row>
class Leaders {
 public:
  explicit Leaders(size_t most) : most_(most) {}

  bool Admits(double rank) const { return rows_.size() < most_ || rank > rows_.rbegin()->first; }
  void Add(Row row, double rank) {
    if (!Admits(rank)) return;
    rows_.emplace(rank, std::move(row));
    if (rows_.size() > most_) rows_.erase(std::prev(rows_.end()));
  }
  auto Take() { return std::exchange(rows_, {}); }

 private:
  size_t most_;
  std::multimap<double, Row, std::greater<>> rows_;
};

// Takes a report's rows one at a time, and holds only those that --top or a page's charts may need.
// Each report says how its row looks in each format.
template <typename Row>
class ReportWriter {
 public:
  ReportWriter(const ReportWriter&) = delete;
  ReportWriter& operator=(const ReportWriter&) = delete;
  virtual ~ReportWriter() = default;

  // Whether a row of this rank may be charted, and so needs the figures for that.
  bool MayChart(double rank) const {
    return for_page() && (request_.top ? top_ : charted_).Admits(rank);
  }

  void Add(Row row, double rank) {
    ++added_;
    if (request_.top) return top_.Add(std::move(row), rank);
    Write(std::move(row), rank);
  }

  // Ends a run of rows among which --top chooses.
  void EndRun() {
    for (auto& [rank, row] : top_.Take()) Write(std::move(row), rank);
  }

  absl::Status Finish() {
    EndRun();
    Conclude();
    const auto charted = charted_.Take();
    for (const auto& [rank, row] : charted) {
      AddCharts(row, output_.document().charts);
      AddDetails(row);
    }
    if (written_ < added_)
      output_.Note(
          fmt::format("These are the first {} of {} rows, by {}.", written_, added_, ranking_));
    if (charted.size() < chartable_) {
      output_.Note(
          fmt::format("The charts and their details are of the first {} rows by {}, and leave out "
                      "{}. --top N charts another number.",
                      charted.size(), ranking_, chartable_ - charted.size()));
    }
    return output_.Finish();
  }

  size_t added() const { return added_; }
  ReportOutput& output() { return output_; }

 protected:
  // `ranking` says what a rank is, as in "idle GPU-hours".
  ReportWriter(const ReportRequest& request, std::string title, std::string ranking,
               std::ostream& out)
      : request_(request), ranking_(std::move(ranking)), output_(request, std::move(title), out) {}

  const ReportRequest& request() const { return request_; }
  const Period& period() const { return request_.period; }
  bool for_page() const { return request_.format == ReportFormat::kHtml; }
  // A page has a chart in place of a sparkline.
  TextRow Trend(std::string cell) const {
    return for_page() ? TextRow() : TextRow{std::move(cell)};
  }

  virtual void WriteCsv(const Row& row) = 0;
  virtual void WriteJson(const Row& row) = 0;
  // These are for a terminal and a page. A page has the details only of what it charts.
  virtual void AddSummary(const Row& row) = 0;
  virtual void AddDetails(const Row& row) = 0;
  virtual bool HasChart(const Row& /*row*/) const { return true; }
  virtual void AddCharts(const Row& row, std::vector<Chart>& charts) = 0;
  // It is called after the last row.
  virtual void Conclude() {}

 private:
  static constexpr size_t kUsualCharts = 20;

  void Write(Row row, double rank) {
    ++written_;
    if (request_.format == ReportFormat::kCsv) return WriteCsv(row);
    if (request_.format == ReportFormat::kJson) return WriteJson(row);
    AddSummary(row);
    if (!for_page()) return AddDetails(row);
    if (!HasChart(row)) return;
    ++chartable_;
    charted_.Add(std::move(row), rank);
  }

  const ReportRequest& request_;
  const std::string ranking_;
  ReportOutput output_;
  Leaders<Row> top_{request_.top.value_or(1)};
  Leaders<Row> charted_{request_.top.value_or(kUsualCharts)};
  size_t added_ = 0;
  size_t written_ = 0;
  size_t chartable_ = 0;
};

}  // namespace usage_adapter
