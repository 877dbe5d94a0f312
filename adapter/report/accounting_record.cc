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

// Looking through a record is most of a report's time, so it is done a word at a time.
using Word = uint64_t;
constexpr Word kEachByte = ~Word{0} / 0xFF;

// Zeros stand for what lies past the end.
Word WordAt(std::string_view text, size_t at) {
  static_assert(std::endian::native == std::endian::little);
  Word word = 0;
  if (at + sizeof word <= text.size()) {
    std::memcpy(&word, &text[at], sizeof word);
  } else if (at < text.size()) {
    std::memcpy(&word, &text[at], text.size() - at);
  }
  return word;
}

// A bit for each of the 64 bytes from `at`, which is set for a colon.
uint64_t ColonsAt(std::string_view text, size_t at) {
  constexpr Word kLowBits = 0x7F * kEachByte;
  constexpr Word kGatherTopBits = 0x0002040810204081;
  uint64_t colons = 0;
  for (size_t offset = 0; offset < 64; offset += sizeof(Word)) {
    const Word differences = WordAt(text, at + offset) ^ (':' * kEachByte);
    const Word top_bit_if_equal = ~(((differences & kLowBits) + kLowBits) | differences | kLowBits);
    colons |= (top_bit_if_equal * kGatherTopBits >> 56) << offset;
  }
  return colons;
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
  // Digits and the marks between them all come before 0x40.
  bool HaveLetters(size_t from, size_t to) const {
    Word any = 0;
    size_t at = starts_[from];
    for (; at + sizeof(Word) <= starts_[to]; at += sizeof(Word)) any |= WordAt(text_, at);
    any |= WordAt(text_, at) & ~(~Word{0} << 8 * (starts_[to] - at));
    return (any & 0xC0 * kEachByte) != 0;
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
  const Parsed parsed = !line.starts_with('{') ? ParseColons(line)
                        : ParseJson(line)      ? Parsed{&job_, false, line}
                                               : kBad;
  if (parsed.job == nullptr) return kBad;
  const bool has_slots = job_.amounts[kWallclock] >= 0;
  if (job_.user.empty() || job_.start < 0 || job_.end < 0 || !has_slots) return kBad;
  job_.start = EpochSeconds(job_.start);
  job_.end = EpochSeconds(job_.end);
  // It never started, or a clock was set back under it.
  if (job_.start == 0 || job_.start > job_.end) {
    job_.start = job_.end = std::max(job_.start, job_.end);
  }
  job_.amounts[kWallclock] *= job_.end - job_.start;
  if (cpu_ == CpuCharge::kReserved) job_.amounts[0] = reserved_slots_ * (job_.end - job_.start);
  // Usage with no time cannot be decayed.
  const double most = job_.end == 0 ? 0 : 1e18;
  return std::ranges::all_of(job_.amounts,
                             [&](double amount) { return amount >= 0 && amount <= most; })
             ? parsed
             : kBad;
}

AccountingParser::Parsed AccountingParser::ParseColons(std::string_view line) {
  Fields field(line);
  const bool is_whole = field.AreWhole();
  if (!is_whole) {
    const std::optional<std::string_view> next = FindRecord(line);
    // A colon in a name looks like a cut before the job's number, and would change the owner.
    if (!next || std::count(line.begin(), next->begin(), ':') <= ptrdiff_t{kJobNumber}) return {};
    field = Fields(*next);
  }
  const double slots = Amount(field[kSlots]);
  const bool is_task = slots > 1 && IsParallelTask(field.From(kCategory));
  if (cpu_ == CpuCharge::kReserved)
    reserved_slots_ =
        ReservedSlots({Amount(field[kJobNumber]), Amount(field[kArrayTask])}, slots, is_task);
  const double cpu = cpu_ == CpuCharge::kUsed
                         ? Amount(field[kUserTime]) + Amount(field[kSystemTime])
                         : Amount(field[kCpu]);
  job_ = {field[kOwner],
          field[kProject],
          Amount(field[kStart]),
          Amount(field[kEnd]),
          {cpu, Amount(field[kMem]), Amount(field[kIo]), is_task ? 0 : slots}};
  // A user writes the category, so what seems to be a record in or after it is charged to nobody.
  return {&job_,
          !is_whole || FindRecord(field.From(kCategory)),
          {field.From(1).begin(), field.From(kCategory).begin()}};
}

double AccountingParser::ReservedSlots(JobId id, double slots, bool is_task) {
  if (is_task) split_jobs_.insert(id);
  return is_task || split_jobs_.erase(id) > 0 ? 1 : slots;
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
  const bool is_task = !task.empty() && task != "NONE";
  if (cpu_ == CpuCharge::kReserved)
    reserved_slots_ = ReservedSlots({amount(job["job_number"]), amount(job["task_number"])},
                                    amount(job["slots"]), is_task);
  const Json used = job["usage"]["rusage"];
  const double cpu = cpu_ == CpuCharge::kUsed ? amount(used["ru_utime"]) + amount(used["ru_stime"])
                                              : amount(usage["cpu"]);
  job_ = {user_,
          project_,
          amount(job["start_time"]),
          job["end_time"].Number().value_or(-1),
          {cpu, amount(usage["mem"]), amount(usage["io"]), is_task ? 0 : amount(job["slots"])}};
  return true;
}

}  // namespace usage_adapter
