#include "sources/common/text_format.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace usage_adapter {
namespace {

constexpr size_t kLongestLine = 64 << 10;
constexpr size_t kUsualLabels = 10;

// Each of these removes what it reads from the front of `text`.

void SkipBlanks(std::string_view& text) {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
}

bool Take(std::string_view& text, char wanted) {
  SkipBlanks(text);
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

template <typename Predicate>
std::string_view TakeWhile(std::string_view& text, Predicate belongs) {
  SkipBlanks(text);
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, belongs));
  text.remove_prefix(taken.size());
  return taken;
}

std::string_view TakeName(std::string_view& text) {
  return TakeWhile(text,
                   [](unsigned char c) { return absl::ascii_isalnum(c) || c == '_' || c == ':'; });
}

std::string_view TakeWord(std::string_view& text) {
  return TakeWhile(text, [](char c) { return c != ' ' && c != '\t'; });
}

std::optional<std::string> TakeQuoted(std::string_view& text) {
  if (!Take(text, '"')) return std::nullopt;
  std::string value;
  while (true) {
    const std::string_view plain(
        text.begin(), std::ranges::find_if(text, [](char c) { return c == '"' || c == '\\'; }));
    value += plain;
    text.remove_prefix(plain.size());
    if (Take(text, '"')) return value;
    if (text.size() < 2) return std::nullopt;
    value += text[1] == 'n' ? '\n' : text[1];
    text.remove_prefix(2);
  }
}

std::optional<SeriesLabels> TakeLabels(std::string_view& text) {
  SeriesLabels labels;
  if (!Take(text, '{')) return labels;
  labels.reserve(kUsualLabels);
  while (!Take(text, '}')) {
    const std::string key = TakeQuoted(text).value_or("") + std::string(TakeName(text));
    if (key.empty() || !Take(text, '=')) return std::nullopt;
    std::optional<std::string> value = TakeQuoted(text);
    if (!value || (!Take(text, ',') && !text.starts_with('}'))) return std::nullopt;
    labels.emplace_back(key, *std::move(value));
  }
  return labels;
}

}  // namespace

absl::Status PageReader::Read(std::string_view bytes) {
  while (true) {
    const size_t end = bytes.find('\n');
    std::string_view line = bytes.substr(0, end);
    if (partial_line_.size() + line.size() > kLongestLine) {
      return BadRequest("line {} is longer than {} bytes", line_number_ + 1, kLongestLine);
    }
    if (end == std::string_view::npos || !partial_line_.empty()) line = partial_line_ += line;
    if (end == std::string_view::npos) return absl::OkStatus();
    RETURN_IF_ERROR(ReadLine(line));
    partial_line_.clear();
    bytes.remove_prefix(end + 1);
  }
}

absl::Status PageReader::ReadLine(std::string_view line) {
  ++line_number_;
  line = Trim(line);
  page_.has_end = page_.has_end || line == "# EOF";
  if (line.empty() || line.starts_with('#')) return absl::OkStatus();

  const auto malformed = [&] {
    return BadRequest("line {} is not in Prometheus's text format", line_number_);
  };
  const std::string_view name = TakeName(line);
  if (name.empty() || line.substr(0, 1).find_first_of("{ \t") != 0) return malformed();
  const std::optional<int> kind = sorter_(name);
  page_.is_known = page_.is_known || kind;
  if (!kind || *kind == kNotKept) return absl::OkStatus();

  if (line.size() > room_) return BadRequest("it has too many rows of the metrics that are read");
  room_ -= line.size();
  std::optional<SeriesLabels> labels = TakeLabels(line);
  const std::string_view value = TakeWord(line);
  if (!labels || value.empty()) return malformed();
  // Some exporters write words for a value that they cannot read.
  const double number = ParseNumber(value.substr(value.starts_with('+') ? 1 : 0)).value_or(NAN);
  std::optional<double> timestamp;
  if (const std::string_view time = TakeWord(line);
      !std::isnan(number) && !time.empty() && time != "#") {
    timestamp = ParseNumber(time);
    if (!timestamp) return malformed();
  }
  const auto index = static_cast<size_t>(*kind);
  counts_.resize(std::max(counts_.size(), index + 1));
  if (++counts_[index] > max_series_)
    return BadRequest("it has more than {} series of a metric (limits.series)", max_series_);
  page_.rows.push_back({*kind, *std::move(labels), {{}, number}});
  timestamps_.push_back(timestamp);
  return absl::OkStatus();
}

absl::StatusOr<Page> PageReader::Finish(bool open_metrics, absl::Time now) && {
  if (Trim(partial_line_) == "# EOF") {
    page_.has_end = true;
  } else if (!Trim(partial_line_).empty() || (open_metrics && !page_.has_end)) {
    return Unavailable("the scrape is cut off at line {}", line_number_ + 1);
  }
  const absl::Duration unit = page_.has_end ? absl::Seconds(1) : absl::Milliseconds(1);
  for (size_t i = 0; i < timestamps_.size(); ++i) {
    const std::optional<double> timestamp = timestamps_[i];
    page_.rows[i].point.time = timestamp ? absl::UnixEpoch() + unit * *timestamp : now;
  }
  return std::move(page_);
}

}  // namespace usage_adapter
