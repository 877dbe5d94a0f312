#include "report/report_writer.h"

#include <nlohmann/json.hpp>

#include "base/csv.h"
#include "base/json.h"

namespace usage_adapter {

ReportOutput::ReportOutput(const ReportRequest& request, std::string title, std::ostream& out,
                           std::string_view rows_key)
    : request_(request), out_(out), json_start_(fmt::format("{{\"{}\":[", rows_key)) {
  const Period& period = request.period;
  document_.title = std::move(title);
  document_.subtitle = period.is_instant ? "at " + period.Exact(period.to) : period.Describe();
  SetJson("timezone", period.ZoneName());
  if (!period.is_instant) SetJson("from", period.Exact(period.from));
  SetJson(period.is_instant ? "at" : "to", period.Exact(period.to));
}

void ReportOutput::CsvRow(const TextRow& cells) {
  if (!std::exchange(begun_, true)) out_ << CsvLine(csv_header_);
  out_ << CsvLine(cells);
}

void ReportOutput::JsonRow(const nlohmann::json& object, std::string_view more) {
  std::string text = DumpJson(object);
  text.pop_back();
  out_ << (std::exchange(begun_, true) ? "," : json_start_) << text << more << '}';
}

void ReportOutput::SetJson(const std::string& key, const nlohmann::json& value) {
  json_members_[key] = DumpJson(value);
}

absl::Status ReportOutput::Finish() {
  switch (request_.format) {
    case ReportFormat::kTable:
      RETURN_IF_ERROR(WriteText(document_, out_));
      break;
    case ReportFormat::kHtml:
      RETURN_IF_ERROR(WritePage(document_, request_.period, out_));
      break;
    case ReportFormat::kCsv:
      if (!begun_) out_ << CsvLine(csv_header_);
      if (!document_.advice.empty()) Note(document_.advice);
      if (request_.on_note) std::ranges::for_each(document_.notes, request_.on_note);
      break;
    case ReportFormat::kJson:
      SetJson("notes", document_.notes);
      out_ << (begun_ ? "" : json_start_) << ']';
      for (const auto& [key, value] : json_members_) out_ << ",\"" << key << "\":" << value;
      out_ << "}\n";
      break;
  }
  return out_.flush() ? absl::OkStatus() : Unavailable("cannot write the report");
}

}  // namespace usage_adapter
