// What the adapter asks of the operating system: files, the environment and memory (here), the two
// clocks, subprocesses and worker threads. It is apart from base/ so that the build can keep it
// from the stages that work out answers.

#pragma once

#include <string>

#include "base/status.h"

namespace usage_adapter {

// The whole file. An error names the path and the cause.
absl::StatusOr<std::string> ReadFile(const std::string& path);

// The same, but "-" is standard input.
absl::StatusOr<std::string> ReadFileOrInput(const std::string& path);

// A token file's content, without the white space around it. An empty file is an error.
absl::StatusOr<std::string> ReadToken(const std::string& path);

bool FileExists(const std::string& path);

// `path` as seen from the folder that holds `file`.
std::string PathBeside(const std::string& file, const std::string& path);

// An environment variable, or "" if it is not set.
std::string Environment(const char* name);

// The text for an `errno` value.
std::string SystemErrorText(int error);

// glibc keeps freed memory with the thread that used it, so a pod would need room for the sum of
// all its threads' peaks.

// Once, before there are threads.
void KeepLittleFreedMemory();

// After work that used much for a moment.
void ReturnFreedMemory();
// For a command which takes and frees a large block again and again, and would spend a third of its
// time on getting the pages back.
void KeepFreedMemory();

}  // namespace usage_adapter
