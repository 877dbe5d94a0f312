#include <algorithm>
#include <array>
#include <cstdint>

#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
#include "report/accounting.h"

namespace usage_adapter {
namespace {

// Counted from 0. The category may hold colons, so nothing after it has a fixed place.
enum FieldIndex : size_t {
  kOwner = 3,
  kJobNumber = 5,
  kStart = 9,
  kEnd = 10,
  kProject = 31,
  kSlots = 34,
  kCpu = 36,
  kMem = 37,
  kIo = 38,
  kCategory = 39
};

// Negative unless it is a number. Most are a few plain digits, and from_chars takes longer.
double Amount(std::string_view text) {
  uint64_t digits = 0;
  uint64_t scale = 0;
  for (const char c : text) {
    if (c == '.' && scale == 0) {
      scale = 1;
    } else if (c < '0' || c > '9' || text.size() > 16) {
      return ParseNumber(text).value_or(-1);
    } else {
      digits = digits * 10 + static_cast<uint64_t>(c - '0');
      scale *= 10;
    }
  }
  return text.empty() || text == "."
             ? -1
             : static_cast<double>(digits) / static_cast<double>(std::max<uint64_t>(scale, 1));
}

// Each task of a tightly integrated parallel job has a record with the whole job's slots. Its
// pe_taskid, such as "2.node1", is NONE only in the master's, and follows the number `iow`.
bool IsParallelTask(std::string_view from_category) {
  const std::vector<std::string> rest = Split(from_category, ':');
  for (size_t i = 1; i + 1 < rest.size(); ++i) {
    if (rest[i].find('.') != std::string::npos && Amount(rest[i]) >= 0) {
      return rest[i + 1] != "NONE";
    }
  }
  return false;
}

JsonFields RecordFields() {
  JsonFields fields;
  for (const char* path : {"owner", "project", "start_time", "end_time", "slots", "pe_taskid",
                           "usage.usage", "usage.eusage"}) {
    fields.Add(path);
  }
  return fields;
}

}  // namespace

const JobUsage* AccountingParser::Parse(std::string_view line) {
  if (!(line.starts_with('{') ? ParseJson(line) : ParseFields(line))) return nullptr;
  const bool has_slots = job_.amounts[kWallclock] >= 0;
  if (job_.user.empty() || job_.start < 0 || job_.end < 0 || !has_slots) return nullptr;
  job_.start = EpochSeconds(job_.start);
  job_.end = EpochSeconds(job_.end);
  // It never started, or a clock was set back under it.
  if (job_.start == 0 || job_.start > job_.end) {
    job_.start = job_.end = std::max(job_.start, job_.end);
  }
  job_.amounts[kWallclock] *= job_.end - job_.start;
  // Usage with no time cannot be decayed.
  const double most = job_.end == 0 ? 0 : 1e18;
  return std::ranges::all_of(job_.amounts,
                             [&](double amount) { return amount >= 0 && amount <= most; })
             ? &job_
             : nullptr;
}

bool AccountingParser::ParseFields(std::string_view line) {
  // Without a branch for each character, since this loop is most of a report's time.
  std::array<size_t, kCategory + 2> starts;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  starts[0] = 0;
  size_t found = 0;
  for (size_t i = 0; i < line.size() && found < kCategory; ++i) {
    starts[found + 1] = i + 1;
    found += line[i] == ':' ? 1 : 0;
  }
  if (found < kCategory) return false;
  const auto field = [&](size_t index) {
    return line.substr(starts[index], starts[index + 1] - starts[index] - 1);
  };
  double slots = Amount(field(kSlots));
  if (slots > 1 && IsParallelTask(line.substr(starts[kCategory]))) slots = 0;
  job_ = {field(kOwner),
          field(kProject),
          Amount(field(kStart)),
          Amount(field(kEnd)),
          {Amount(field(kCpu)), Amount(field(kMem)), Amount(field(kIo)), slots}};
  // Text there means that the fields have shifted.
  return Amount(field(kJobNumber)) >= 0;
}

bool AccountingParser::ParseJson(std::string_view line) {
  static const JsonFields fields = RecordFields();
  const absl::StatusOr<JsonDocument> record = JsonDocument::Parse(line, fields);
  if (!record.ok()) return false;
  const Json job = record->root();
  user_ = job["owner"].String();
  project_ = job["project"].Exists() ? job["project"].String() : "NONE";
  const Json usage =
      job["usage"]["eusage"].Exists() ? job["usage"]["eusage"] : job["usage"]["usage"];
  const auto amount = [](Json value) { return value.Exists() ? value.Number().value_or(-1) : 0; };
  const std::string task = job["pe_taskid"].String();
  job_ = {user_,
          project_,
          amount(job["start_time"]),
          job["end_time"].Number().value_or(-1),
          {amount(usage["cpu"]), amount(usage["mem"]), amount(usage["io"]),
           task.empty() || task == "NONE" ? amount(job["slots"]) : 0}};
  return true;
}

}  // namespace usage_adapter
