#include "os/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <absl/cleanup/cleanup.h>

#include "base/text.h"
#include "os/clock.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

std::vector<std::string> EnvironmentWith(std::vector<std::string> entries) {
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view entry = *inherited;
    const std::string_view name = entry.substr(0, entry.find('=') + 1);
    const auto replaces = [&](const std::string& own) { return own.starts_with(name); };
    if (std::ranges::none_of(entries, replaces)) entries.emplace_back(entry);
  }
  return entries;
}

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

absl::StatusOr<pid_t> Spawn(const Command& command, int output) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  // `serve` blocks the termination signals, and a child would inherit that.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = EnvironmentWith(command.environment);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0].c_str(), &files, &attributes,
                   NullTerminated(arguments).data(), NullTerminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return child;
  return (error == ENOENT ? NotFound : Unavailable)("cannot run {}: {}", arguments[0],
                                                    SystemErrorText(error));
}

// Appends what arrives within a moment, and returns whether anything did.
bool ReadSome(int descriptor, size_t most, std::string& output) {
  pollfd readable{.fd = descriptor, .events = POLLIN, .revents = 0};
  if (poll(&readable, 1, /*timeout=*/10) <= 0) return false;
  std::array<char, 4096> chunk{};
  const ssize_t size = read(descriptor, chunk.data(), chunk.size());
  if (size > 0)
    AppendWithin(most + chunk.size(), {chunk.data(), static_cast<size_t>(size)}, output);
  return size > 0;
}

}  // namespace

absl::StatusOr<std::string> RunCommand(const Command& command, const std::stop_token& stop,
                                       int* exit_code) {
  const std::string& program = command.arguments.at(0);
  // Our copy of the writing end stays open: the child's exit ends the reading, not end-of-file,
  // which a grandchild could put off for ever.
  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) {
    return Unavailable("cannot run {}: {}", program, SystemErrorText(errno));
  }
  const absl::Cleanup close_pipe = [&] { std::ranges::for_each(pipe, close); };
  ASSIGN_OR_RETURN(const pid_t child, Spawn(command, pipe[1]));

  int status = 0;
  bool exited = false;
  const absl::Cleanup reap = [&] {
    if (!exited && kill(child, SIGKILL) == 0) waitpid(child, nullptr, 0);
  };
  std::string output;
  const Instant deadline = SystemClock().Now() + command.timeout;
  do {
    exited = exited || waitpid(child, &status, WNOHANG) != 0;
    if (output.size() > command.max_output_bytes) {
      return Unavailable("{} printed more than {} bytes", program, command.max_output_bytes);
    }
    if (stop.stop_requested() || SystemClock().Now() > deadline) {
      return Unavailable("{} did not finish within {}", program, DescribeDuration(command.timeout));
    }
  } while (ReadSome(pipe[0], command.max_output_bytes, output) || !exited);

  if (WIFSIGNALED(status)) return Unavailable("{} died of signal {}", program, WTERMSIG(status));
  if (exit_code != nullptr) *exit_code = WEXITSTATUS(status);
  if (status != 0) return Unavailable("{} exited with code {}", program, WEXITSTATUS(status));
  return output;
}

}  // namespace usage_adapter
