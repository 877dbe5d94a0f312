#include <simde/x86/sse2.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>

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
  kPriority = 7,
  kStart = 9,
  kEnd = 10,
  kUserTime = 14,
  kSystemTime = 15,
  kProject = 31,
  kSlots = 34,
  kArrayTask = 35,
  kCpu = 36,
  kMem = 37,
  kIo = 38,
  kCategory = 39
};

// Negative unless it is a number. Most are a few plain digits, and from_chars takes longer.
double Amount(std::string_view text) {
  int64_t digits = 0;
  int64_t scale = 1;
  size_t at = 0;
  const auto take_digit = [&] {
    if (at == text.size() || text[at] < '0' || text[at] > '9') return false;
    digits = digits * 10 + (text[at++] - '0');
    return true;
  };
  if (text.size() > 16 || !take_digit()) return ParseNumber(text).value_or(-1);
  while (take_digit()) continue;
  if (at == text.size()) return static_cast<double>(digits);
  if (text[at++] != '.') return ParseNumber(text).value_or(-1);
  while (take_digit()) scale *= 10;
  return at == text.size() ? static_cast<double>(digits) / static_cast<double>(scale)
                           : ParseNumber(text).value_or(-1);
}

// Looking through a record is most of a report's time, so it is done a block at a time.
using Block = simde__m128i;

// Zeros stand for what lies past the end.
Block BlockAt(std::string_view text, size_t at) {
  Block block{};
  if (at + sizeof block <= text.size()) {
    std::memcpy(&block, &text[at], sizeof block);
  } else if (at < text.size()) {
    std::memcpy(&block, &text[at], text.size() - at);
  }
  return block;
}

// A bit for each byte of the result of a comparison.
uint64_t BitsOf(Block compared) { return static_cast<uint16_t>(simde_mm_movemask_epi8(compared)); }

// A bit for each of the 64 bytes from `at`, which is set for a colon.
uint64_t ColonsAt(std::string_view text, size_t at) {
  const auto part = [&](size_t offset) {
    return BitsOf(simde_mm_cmpeq_epi8(BlockAt(text, at + offset), simde_mm_set1_epi8(':')))
           << offset;
  };
  return part(0) | part(16) | part(32) | part(48);
}

// The fields at the start of some text, up to the category.
class Fields {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  explicit Fields(std::string_view text) : text_(text) {
    starts_[0] = 0;
    size_t found = 0;
    for (size_t at = 0; at < text.size() && found < kCategory; at += 64) {
      for (uint64_t colons = ColonsAt(text, at); colons != 0; colons &= colons - 1)
        starts_[++found] = at + static_cast<size_t>(std::countr_zero(colons)) + 1;
    }
    are_enough_ = found >= kCategory;
  }

  bool AreEnough() const { return are_enough_; }
  // Whether they are one record's. Where it was cut, the next one's names stand among its numbers.
  bool AreWhole() const {
    return are_enough_ && !HaveLetters(kJobNumber, kJobNumber + 1) &&
           !HaveLetters(kPriority, kProject) && !HaveLetters(kSlots, kCategory);
  }

  std::string_view operator[](size_t index) const {
    return {&text_[starts_[index]], starts_[index + 1] - starts_[index] - 1};
  }
  std::string_view From(size_t index) const { return text_.substr(starts_[index]); }

 private:
  // Digits and the marks between them come no later than the colon in ASCII.
  bool HaveLetters(size_t from, size_t to) const {
    const auto letters = [&](size_t at) {
      return BitsOf(simde_mm_cmpgt_epi8(BlockAt(text_, at), simde_mm_set1_epi8(':')));
    };
    uint64_t any = 0;
    size_t at = starts_[from];
    for (; at + sizeof(Block) < starts_[to]; at += sizeof(Block)) any |= letters(at);
    return (any | (letters(at) & ~(~uint64_t{0} << (starts_[to] - at)))) != 0;
  }

  std::string_view text_;
  std::array<size_t, kCategory + 65> starts_;
  bool are_enough_ = false;
};

// Where the first whole record begins, if any field of `text` begins one.
std::optional<std::string_view> FindRecord(std::string_view text) {
  while (text.size() > 2 * kCategory) {
    const Fields fields(text);
    if (fields.AreWhole()) return text;
    if (!fields.AreEnough()) break;
    text = fields.From(1);
  }
  return std::nullopt;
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
                           "job_number", "task_number", "usage.usage", "usage.eusage",
                           "usage.rusage.ru_utime", "usage.rusage.ru_stime"}) {
    fields.Add(path);
  }
  return fields;
}

}  // namespace

AccountingParser::Parsed AccountingParser::Parse(std::string_view line) {
  constexpr Parsed kBad{.is_bad = true};
  Record record = line.starts_with('{') ? ReadJson(line) : ReadColons(line);
  if (!record.parsed.job) return kBad;
  JobUsage& job = *record.parsed.job;
  const double slots = job.amounts[kWallclock];
  if (job.user.empty() || job.start < 0 || job.end < 0 || slots < 0) return kBad;
  job.start = EpochSeconds(job.start);
  job.end = EpochSeconds(job.end);
  // It never started, or a clock was set back under it.
  if (job.start == 0 || job.start > job.end) job.start = job.end = std::max(job.start, job.end);
  job.amounts[kWallclock] = record.is_parallel_task ? 0 : slots * (job.end - job.start);
  if (cpu_ == CpuCharge::kReserved)
    job.amounts[0] = ReservedSlots(record, slots) * (job.end - job.start);
  // Usage with no time cannot be decayed.
  const double most = job.end == 0 ? 0 : 1e18;
  const auto is_possible = [&](double amount) { return amount >= 0 && amount <= most; };
  return std::ranges::all_of(job.amounts, is_possible) ? record.parsed : kBad;
}

double AccountingParser::ReservedSlots(const Record& record, double slots) {
  if (record.is_parallel_task) split_jobs_.insert(record.id);
  return record.is_parallel_task || split_jobs_.erase(record.id) > 0 ? 1 : slots;
}

AccountingParser::Record AccountingParser::ReadColons(std::string_view line) const {
  Fields field(line);
  const bool is_whole = field.AreWhole();
  if (!is_whole) {
    const std::optional<std::string_view> next = FindRecord(line);
    // A colon in a name looks like a cut before the job's number, and would change the owner.
    if (!next || std::count(line.begin(), next->begin(), ':') <= ptrdiff_t{kJobNumber}) return {};
    field = Fields(*next);
  }
  const double slots = Amount(field[kSlots]);
  const double cpu = cpu_ == CpuCharge::kUsed
                         ? Amount(field[kUserTime]) + Amount(field[kSystemTime])
                         : Amount(field[kCpu]);
  const JobUsage job{field[kOwner],
                     field[kProject],
                     Amount(field[kStart]),
                     Amount(field[kEnd]),
                     {cpu, Amount(field[kMem]), Amount(field[kIo]), slots}};
  const std::string_view rest = field.From(kCategory);
  // A user writes the category, so what seems to be a record in or after it is charged to nobody.
  return {{job, !is_whole || FindRecord(rest), {field.From(1).begin(), rest.begin()}},
          cpu_ == CpuCharge::kReserved ? JobId(Amount(field[kJobNumber]), Amount(field[kArrayTask]))
                                       : JobId(),
          slots > 1 && IsParallelTask(rest)};
}

AccountingParser::Record AccountingParser::ReadJson(std::string_view line) {
  static const JsonFields fields = RecordFields();
  const absl::StatusOr<JsonDocument> document = JsonDocument::Parse(line, fields);
  if (!document.ok()) return {};
  const Json record = document->root();
  const Json usage = record["usage"][record["usage"]["eusage"].Exists() ? "eusage" : "usage"];
  const Json used = record["usage"]["rusage"];
  const auto amount = [](Json value) { return value.Exists() ? value.Number().value_or(-1) : 0; };
  const double cpu = cpu_ == CpuCharge::kUsed ? amount(used["ru_utime"]) + amount(used["ru_stime"])
                                              : amount(usage["cpu"]);
  const JobUsage job{
      *names_.insert(record["owner"].String()).first,
      *names_.insert(record["project"].Exists() ? record["project"].String() : "NONE").first,
      amount(record["start_time"]),
      record["end_time"].Number().value_or(-1),
      {cpu, amount(usage["mem"]), amount(usage["io"]), amount(record["slots"])}};
  const std::string task = record["pe_taskid"].String();
  return {{job, false, line},
          {amount(record["job_number"]), amount(record["task_number"])},
          !task.empty() && task != "NONE"};
}

}  // namespace usage_adapter
