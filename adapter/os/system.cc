#include "os/system.h"

#include <malloc.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "base/text.h"

namespace usage_adapter {

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    return Unavailable("cannot read {}: it is a folder", path);
  }
  const std::ifstream file(path, std::ios::binary);
  if (!file) return Unavailable("cannot read {}: {}", path, SystemErrorText(errno));
  // With room for all of it, a large file is not copied as it is read.
  std::string room;
  if (const uintmax_t size = std::filesystem::file_size(path, ignored); !ignored)
    room.reserve(size);
  std::ostringstream content(std::move(room));
  content << file.rdbuf();
  return std::move(content).str();
}

absl::StatusOr<std::string> ReadFileOrInput(const std::string& path) {
  if (path != "-") return ReadFile(path);
  std::ostringstream content;
  content << std::cin.rdbuf();
  return std::move(content).str();
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string content, ReadFile(path));
  const std::string_view token = Trim(WithoutByteOrderMark(content));
  if (token.empty()) return Unavailable("the token file {} is empty", path);
  return std::string(token);
}

bool FileExists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::string PathBeside(const std::string& file, const std::string& path) {
  return std::filesystem::path(file).parent_path() / path;
}

std::string Environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing calls setenv.
  return value == nullptr ? "" : value;
}

std::string SystemErrorText(int error) { return std::generic_category().message(error); }

// Left unset, this grows with each large block that is freed, and so does what a heap keeps.
void KeepLittleFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 256 << 10);  // NOLINT(concurrency-mt-unsafe)
}

void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, 64 << 20);  // NOLINT(concurrency-mt-unsafe)
}

void ReturnFreedMemory() { malloc_trim(0); }

}  // namespace usage_adapter
