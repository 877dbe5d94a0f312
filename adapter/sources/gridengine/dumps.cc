#include <sys/stat.h>

#include <filesystem>

#include "base/text.h"
#include "os/subprocess.h"
#include "os/system.h"
#include "sources/gridengine/grid_engine_source.h"

namespace usage_adapter {
namespace {

// sge_share_mon is seldom on PATH.
std::vector<std::string> PlacesFor(const std::string& program) {
  std::vector<std::string> places = {program};
  if (const std::string root = Environment("SGE_ROOT"); !root.empty()) {
    for (const char* folder : {"/bin", "/utilbin"}) {
      std::error_code ignored;
      for (const auto& architecture : std::filesystem::directory_iterator(root + folder, ignored)) {
        places.push_back(architecture.path() / program);
      }
    }
  }
  places.push_back("/usr/lib/gridengine/" + program);
  std::erase_if(places,
                [&](const std::string& place) { return place != program && !FileExists(place); });
  return places;
}

}  // namespace

std::string DumpFetcher::Origin(const DumpKind& kind) const {
  const std::string& place = options_.directory.empty() ? options_.url : options_.directory;
  if (place.empty()) return std::string(kind.command);
  return fmt::format("{}{}{}", place, place.ends_with('/') ? "" : "/", kind.file);
}

absl::StatusOr<Dump> DumpFetcher::Fetch(const DumpKind& kind, const std::stop_token& stop) {
  const auto fetch = [&] {
    if (!options_.directory.empty()) return FromFile(Origin(kind));
    return options_.url.empty() ? FromCommand(kind, stop) : FromUrl(Origin(kind), stop);
  };
  ASSIGN_OR_RETURN(Dump dump, fetch());
  dump.text.erase(0, dump.text.size() - WithoutByteOrderMark(dump.text).size());
  if (Trim(dump.text).empty())
    return Unavailable("it is empty, as when {} fails", Split(kind.command, ' ')[0]);
  return dump;
}

absl::StatusOr<Dump> DumpFetcher::FromFile(const std::string& path) const {
  // Before the reading, so that old text can never get a new file's time.
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) {
    return errno == ENOENT ? NotFound("there is no such file; the dump script writes it")
                           : Unavailable("{}", SystemErrorText(errno));
  }
  if (!S_ISREG(file.st_mode)) return Unavailable("it is not a plain file");
  if (file.st_size > options_.max_bytes) {
    return Unavailable("it is larger than {} bytes (limits.replyBytes)", options_.max_bytes);
  }
  ASSIGN_OR_RETURN(std::string text, ReadFile(path));
  return Dump{std::move(text), absl::TimeFromTimespec(file.st_mtim)};
}

absl::StatusOr<Dump> DumpFetcher::FromUrl(const std::string& url, const std::stop_token& stop) {
  HttpCall call{.url = url,
                .timeout = options_.timeout,
                .max_reply_bytes = static_cast<size_t>(options_.max_bytes),
                .limit_name = "limits.replyBytes"};
  ASSIGN_OR_RETURN(call.tls, options_.tls.Load());
  RETURN_IF_ERROR(options_.auth.Apply(call));
  ASSIGN_OR_RETURN(HttpReply reply, http_.Send(call, stop));
  if (reply.status == 404) return NotFound("HTTP 404; the dump script writes it");
  if (reply.status != 200) {
    return Unavailable("HTTP {}; check the source's url and auth", reply.status);
  }
  if (!reply.last_modified) {
    return Unavailable(
        "the reply has no Last-Modified header, so its age is unknown; serve the dumps as static "
        "files");
  }
  return Dump{std::move(reply.body), *reply.last_modified};
}

absl::StatusOr<Dump> DumpFetcher::FromCommand(const DumpKind& kind,
                                              const std::stop_token& stop) const {
  Command command{.arguments = Split(kind.command, ' '),
                  .timeout = options_.timeout,
                  .max_output_bytes = static_cast<size_t>(options_.max_bytes)};
  const absl::Time began = clock_.Wall();
  absl::StatusOr<std::string> output;
  int exit_code = 0;
  for (const std::string& place : PlacesFor(command.arguments[0])) {
    command.arguments[0] = place;
    output = RunCommand(command, stop, &exit_code);
    if (!absl::IsNotFound(output.status())) break;
  }
  if (output.ok()) return Dump{*std::move(output), began};
  if (kind.file == kShareDump.file && exit_code == 2) {
    return NotFound("the cell has no share tree");
  }
  return Unavailable("{}. It needs a submit host, with SGE_ROOT set", MessageOf(output.status()));
}

}  // namespace usage_adapter
