// Reads YAML with line numbers, for the config file. This folder knows no key: app/ and each type
// of source ask a ConfigSection for their own, and whatever nobody asked for is reported as
// unknown.

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/time/time.h>

#include "base/status.h"

namespace usage_adapter {

// A mapping in a YAML file. It knows no schema: the keys that are asked for are the valid ones.
// A bad value is recorded with its line and leaves the variable alone, so reading always goes on
// and Finish() reports every problem at once. Copies refer to the same mapping.
class ConfigSection {
 public:
  // `path` is for messages and for relative paths. Only a syntax error fails here.
  static absl::StatusOr<ConfigSection> Parse(const std::string& text, const std::string& path);

  // Each leaves the variable alone if the key is absent or has no value.
  void Read(std::string_view key, std::string& text);
  void Read(std::string_view key, bool& flag);
  void Read(std::string_view key, std::vector<std::string>& words);
  void Read(std::string_view key, std::map<std::string, std::string>& pairs);
  // A whole number of at least 1; "32Ki" works too.
  void Read(std::string_view key, int64_t& count);
  void Read(std::string_view key, absl::Duration& duration,
            absl::Duration least = absl::Milliseconds(1));
  // A path relative to this file. The file that it names must exist.
  void ReadPath(std::string_view key, std::string& path);

  // `path`, taken as relative to this file.
  std::string PathTo(const std::string& path) const;

  // An absent section reads as an empty one.
  ConfigSection Section(std::string_view key);
  std::vector<ConfigSection> Sections(std::string_view key);

  bool Has(std::string_view key) const;
  // Whether the key is written, even with nothing after it.
  bool Names(std::string_view key) const;
  // Records a problem at the key's line, or at the section's if the key is absent.
  void Refuse(std::string_view key, std::string_view problem);
  // The same problem for each of `keys` that is present.
  void RefuseAny(std::initializer_list<std::string_view> keys, std::string_view problem);
  // For a section whose valid keys cannot be told.
  void IgnoreOtherKeys();

  // Every problem in the file, one a line, unknown keys included.
  absl::Status Finish() const;

 private:
  struct File;
  struct Mapping;
  ConfigSection(std::shared_ptr<File> file, Mapping* mapping);
  // Sets `text` if the key has a single value.
  bool ReadScalar(std::string_view key, std::string& text);

  std::shared_ptr<File> file_;
  Mapping* mapping_;
};

}  // namespace usage_adapter
