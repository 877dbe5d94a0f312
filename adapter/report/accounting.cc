#include "report/accounting.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <thread>
#include <unordered_set>

#include "base/text.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

// A line longer than this is a bad one.
constexpr size_t kLongestLine = size_t{1} << 20;

// Records are written in the order of their ends, give or take a host that reports late.
constexpr double kLatestReportSeconds = 3600;

// While gzip is at work, the plain file has all that this one will.
bool IsBeingZipped(const std::filesystem::path& path) {
  const std::filesystem::path plain = path.parent_path() / path.stem();
  std::error_code ignored;
  return path.extension() == ".gz" && FileExists(plain) &&
         last_write_time(plain, ignored) <= last_write_time(path, ignored);
}

// Whole lines of a file, and then what each of them says.
struct Batch {
  void Parse(AccountingParser& parser) {
    parsed.clear();
    for (std::string_view rest = lines; !rest.empty();) {
      const size_t end = std::min(rest.find('\n'), rest.size() - 1) + 1;
      const std::string_view line = Trim(WithoutByteOrderMark(rest.substr(0, end)));
      rest.remove_prefix(end);
      parsed.push_back(line.empty() || line.front() == '#' ? AccountingParser::Parsed()
                                                           : parser.Parse(line));
    }
  }

  std::string buffer = std::string(kLongestLine, '\0');
  // These are parts of the buffer. The second is the start of the next batch's first line.
  std::string_view lines{};
  std::string_view unended{};
  std::vector<AccountingParser::Parsed> parsed{};
};

// At the end of the file, `batch` gets no lines.
absl::Status ReadBatch(gzFile file, const std::string& path, const Batch& previous, Batch& batch) {
  size_t held = previous.unended.copy(batch.buffer.data(), kLongestLine);
  for (bool is_overlong = false;; is_overlong = true, held = 0) {
    const int got =
        gzread(file, batch.buffer.data() + held, static_cast<unsigned>(kLongestLine - held));
    int error = Z_OK;
    if (const char* message = gzerror(file, &error); error != Z_OK) {
      batch.lines = {};
      return error == Z_BUF_ERROR && IsBeingZipped(path) ? absl::OkStatus()
                                                         : Unavailable("cannot read {}", message);
    }
    const std::string_view text(batch.buffer.data(), held + static_cast<size_t>(got));
    const size_t end = text.size() < kLongestLine ? text.size() : text.rfind('\n') + 1;
    if (end == 0 && !text.empty()) continue;
    // What is left of a line that was too long must read as a bad one.
    if (is_overlong) std::fill_n(batch.buffer.begin(), std::min(text.find('\n'), text.size()), '?');
    batch.lines = text.substr(0, end);
    batch.unended = text.substr(end);
    return absl::OkStatus();
  }
}

// Goes on while `on_line` returns true. One thread parses each batch, while this one takes the
// batch before it and reads the next.
template <typename OnLine>
absl::Status ForEachLine(const std::string& path, AccountingParser& parser, OnLine on_line) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) return Unavailable("cannot read {}: {}", path, SystemErrorText(errno));
  std::array<Batch, 2> batches;
  Batch* ready = &batches.front();
  Batch* next = &batches.back();
  RETURN_IF_ERROR(ReadBatch(file.get(), path, *ready, *next));
  while (!next->lines.empty()) {
    const std::jthread parsing([&parser, next] { next->Parse(parser); });
    if (!std::ranges::all_of(ready->parsed, on_line)) return absl::OkStatus();
    RETURN_IF_ERROR(ReadBatch(file.get(), path, *next, *ready));
    std::swap(ready, next);
  }
  static_cast<void>(std::ranges::all_of(ready->parsed, on_line));
  return absl::OkStatus();
}

// The end of the file's first job. It is 0 for a pipe, which can be read only once.
double BeginningOf(const std::string& path) {
  double beginning = 0;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return beginning;
  AccountingParser parser(CpuCharge::kAsRecorded);
  ForEachLine(path, parser, [&](const AccountingParser::Parsed& line) {
    if (line.job) beginning = line.job->end;
    return beginning == 0;
  }).IgnoreError();
  return beginning;
}

bool IsOtherArchive(std::string_view path) {
  return path.ends_with(".xz") || path.ends_with(".bz2") || path.ends_with(".zst");
}

std::filesystem::path IdentityOfFile(const std::string& path) {
  std::error_code error;
  const std::filesystem::path canonical = std::filesystem::canonical(path, error);
  return error ? std::filesystem::path(path) : canonical;
}

// ".0", ".gz", ".12.gz" or "-20261101.gz". Other compressors' files count too, so that they are
// refused and not passed over.
bool IsRotationSuffix(std::string_view suffix) {
  if (suffix.ends_with(".gz") || IsOtherArchive(suffix)) {
    suffix = suffix.substr(0, suffix.rfind('.'));
    if (suffix.empty()) return true;
  }
  return suffix.size() > 1 && (suffix[0] == '.' || suffix[0] == '-') &&
         suffix.find_first_not_of("0123456789-", 1) == std::string_view::npos;
}

}  // namespace

absl::StatusOr<AccountingCounts> ReadAccounting(
    const std::vector<std::string>& paths, CpuCharge cpu,
    const std::function<void(const JobUsage&)>& on_job) {
  AccountingParser parser(cpu);
  std::multimap<double, std::string> by_beginning;
  std::set<std::filesystem::path> named;
  for (const std::string& path : paths) {
    if (IsOtherArchive(path)) {
      return Unavailable("cannot read {}: unpack it, or compress it with gzip", path);
    }
    if (named.insert(IdentityOfFile(path)).second) by_beginning.emplace(BeginningOf(path), path);
  }

  AccountingCounts counts;
  // Hashes of the records that a later file may have too, and the last of their ends.
  std::unordered_set<size_t> seen;
  double seen_until = -1;
  for (auto file = by_beginning.begin(); file != by_beginning.end(); ++file) {
    const auto next = std::next(file);
    bool reached_next = false;
    // Equal records within one file are two jobs, as they are to qacct.
    std::vector<size_t> kept;
    int64_t number = 0;
    const auto on_line = [&](const AccountingParser::Parsed& line) {
      ++number;
      const auto& [job, is_bad, identity] = line;
      if (is_bad && counts.skipped_lines++ == 0)
        counts.first_skipped = fmt::format("{}:{}", file->second, number);
      if (!job) return true;
      const std::hash<std::string_view> hash;
      if (job->end <= seen_until && seen.contains(hash(identity))) {
        ++counts.repeated;
        return true;
      }
      reached_next = reached_next ||
                     (next != by_beginning.end() && job->end >= next->first - kLatestReportSeconds);
      if (reached_next) {
        kept.push_back(hash(identity));
        seen_until = std::max(seen_until, job->end);
      }
      ++counts.jobs;
      on_job(*job);
      return true;
    };
    RETURN_IF_ERROR(ForEachLine(file->second, parser, on_line));
    seen.insert(kept.begin(), kept.end());
  }
  if (counts.jobs > 0) return counts;
  if (counts.skipped_lines == 0) return NotFound("there is no job in {}", ListSome(paths));
  return NotFound(
      "there is no job in {}: none of its {} lines is an accounting record in UTF-8 or ASCII",
      ListSome(paths), counts.skipped_lines);
}

std::vector<std::string> RotatedBeside(const std::vector<std::string>& paths) {
  std::set<std::filesystem::path> rotated;
  for (const std::string& path : paths) {
    const std::filesystem::path file = std::filesystem::absolute(path);
    const std::string name = file.filename();
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(file.parent_path(), ignored)) {
      const std::string other = entry.path().filename();
      if (other.starts_with(name) && IsRotationSuffix(other.substr(name.size()))) {
        rotated.insert(IdentityOfFile(entry.path()));
      }
    }
  }
  for (const std::string& path : paths) rotated.erase(IdentityOfFile(path));
  return {rotated.begin(), rotated.end()};
}

}  // namespace usage_adapter
