#include "os/input.h"

#include <sys/stat.h>

#include <algorithm>

#include "os/system.h"

namespace usage_adapter {

absl::StatusOr<Input> Input::Open(const std::string& path) {
  Input input;
  input.name_ = path == "-" ? "standard input" : path;
  std::FILE* file = path == "-" ? stdin : std::fopen(path.c_str(), "rbe");
  if (file == nullptr) return Unavailable("cannot read {}: {}", path, SystemErrorText(errno));
  input.file_.reset(file, [](std::FILE* open) {
    if (open != stdin) std::ignore = std::fclose(open);
  });
  struct stat facts{};
  fstat(fileno(file), &facts);
  if (S_ISDIR(facts.st_mode)) return Unavailable("cannot read {}: it is a folder", path);
  if (S_ISREG(facts.st_mode)) input.size_ = facts.st_size;
  return input;
}

absl::StatusOr<std::string_view> Input::Peek() {
  if (buffer_.size() - position_ < kBlock && std::feof(file_.get()) == 0) {
    buffer_.erase(0, std::exchange(position_, 0));
    const size_t held = buffer_.size();
    buffer_.resize(4 * kBlock);
    buffer_.resize(held + std::fread(&buffer_[held], 1, buffer_.size() - held, file_.get()));
    if (std::ferror(file_.get()) != 0)
      return Unavailable("cannot read {}: {}", name_, SystemErrorText(errno));
  }
  return std::string_view(buffer_).substr(position_);
}

absl::StatusOr<std::string_view> Input::Take() {
  ASSIGN_OR_RETURN(const std::string_view rest, Peek());
  return Consume(rest.size());
}

absl::StatusOr<std::string_view> Input::TakeLine() {
  ASSIGN_OR_RETURN(const std::string_view rest, Peek());
  // Were the two endings sought in the whole buffer, a file with only one of them would take
  // quadratic time.
  constexpr size_t kStride = 256;
  for (size_t from = 0; from < std::min(rest.size(), kBlock - kStride); from += kStride) {
    const std::string_view near = rest.substr(from, kStride);
    const size_t feed = near.find('\n');
    const size_t end = std::min(feed, near.substr(0, feed).find('\r'));
    if (end != std::string_view::npos)
      return Consume(from + end + (rest.substr(from + end).starts_with("\r\n") ? 2 : 1));
  }
  if (rest.size() <= kBlock - kStride) return Consume(rest.size());
  return BadRequest("{} has a line of about {} KiB or more", name_, kBlock / 1024);
}

std::string_view Input::Consume(size_t count) {
  taken_ += count;
  return std::string_view(buffer_).substr(std::exchange(position_, position_ + count), count);
}

}  // namespace usage_adapter
