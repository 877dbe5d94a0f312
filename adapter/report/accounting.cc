#include "report/accounting.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <memory>
#include <set>

#include "base/text.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

// A line longer than this is a bad one.
constexpr size_t kBufferBytes = size_t{1} << 20;

// A line that is too long is given as "?".
template <typename OnLine>
absl::Status ForEachLine(const std::string& path, OnLine on_line) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) return Unavailable("cannot read {}: {}", path, SystemErrorText(errno));
  std::string buffer(kBufferBytes, '\0');
  size_t held = 0;
  bool overlong = false;
  while (true) {
    const int got =
        gzread(file.get(), buffer.data() + held, static_cast<unsigned>(buffer.size() - held));
    int error = Z_OK;
    if (const char* message = gzerror(file.get(), &error); error != Z_OK) {
      return Unavailable("cannot read {}", message);
    }
    std::string_view rest(buffer.data(), held + static_cast<size_t>(got));
    for (size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;
         rest.remove_prefix(end + 1)) {
      on_line(std::exchange(overlong, false) ? "?" : rest.substr(0, end));
    }
    if (got == 0) {
      on_line(overlong ? "?" : rest);
      return absl::OkStatus();
    }
    overlong = overlong || rest.size() == buffer.size();
    held = overlong ? 0 : rest.size();
    std::memmove(buffer.data(), rest.data(), held);
  }
}

bool IsOtherArchive(std::string_view path) {
  return path.ends_with(".xz") || path.ends_with(".bz2") || path.ends_with(".zst");
}

std::filesystem::path IdentityOfFile(const std::string& path) {
  std::error_code error;
  const std::filesystem::path canonical = std::filesystem::canonical(path, error);
  return error ? std::filesystem::path(path) : canonical;
}

// ".0", ".12.gz" or "-20261101.gz". Other compressors' files count too, so that they are refused
// and not passed over.
bool IsRotationSuffix(std::string_view suffix) {
  if (suffix.ends_with(".gz") || IsOtherArchive(suffix)) {
    suffix = suffix.substr(0, suffix.rfind('.'));
  }
  return suffix.size() > 1 && (suffix[0] == '.' || suffix[0] == '-') &&
         suffix.find_first_not_of("0123456789-", 1) == std::string_view::npos;
}

}  // namespace

absl::StatusOr<AccountingCounts> ReadAccounting(
    const std::vector<std::string>& paths, const std::function<void(const JobUsage&)>& on_job) {
  AccountingCounts counts;
  AccountingParser parser;
  std::set<std::filesystem::path> done;
  for (const std::string& path : paths) {
    // While gzip is at work, a pattern matches both.
    const bool has_plain_twin =
        path.ends_with(".gz") && std::ranges::count(paths, path.substr(0, path.size() - 3)) > 0;
    if (has_plain_twin || !done.insert(IdentityOfFile(path)).second) continue;
    if (IsOtherArchive(path)) {
      return Unavailable("cannot read {}: unpack it, or compress it with gzip", path);
    }
    int64_t number = 0;
    const auto on_line = [&](std::string_view line) {
      ++number;
      line = Trim(WithoutByteOrderMark(line));
      if (line.empty() || line.front() == '#') return;
      if (const JobUsage* job = parser.Parse(line)) {
        ++counts.jobs;
        on_job(*job);
      } else if (counts.skipped_lines++ == 0) {
        counts.first_skipped = fmt::format("{}:{}", path, number);
      }
    };
    RETURN_IF_ERROR(ForEachLine(path, on_line));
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
      // While gzip is at work, both are there.
      const bool being_zipped =
          other.ends_with(".gz") && FileExists(entry.path().parent_path() / entry.path().stem());
      if (other.starts_with(name) && IsRotationSuffix(other.substr(name.size())) && !being_zipped) {
        rotated.insert(IdentityOfFile(entry.path()));
      }
    }
  }
  for (const std::string& path : paths) rotated.erase(IdentityOfFile(path));
  return {rotated.begin(), rotated.end()};
}

}  // namespace usage_adapter
