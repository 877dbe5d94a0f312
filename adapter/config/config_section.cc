#include "config/config_section.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <set>

#include "base/text.h"
#include "base/time.h"
#include "config/yaml_documents.h"
#include "model/quantity.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

int LineOf(const YAML::Mark& mark) { return std::max(mark.line, 0) + 1; }

}  // namespace

struct ConfigSection::Mapping {
  struct Entry {
    std::string key;
    int line;
    YAML::Node value;
  };

  const Entry* Find(std::string_view key) const {
    const auto entry = std::ranges::find(entries, key, &Entry::key);
    return entry == entries.end() ? nullptr : &*entry;
  }

  // The key's value, or a null node. Asking makes the key a valid one.
  YAML::Node Ask(std::string_view key) {
    asked.emplace_back(key);
    const Entry* entry = Find(key);
    return entry == nullptr ? YAML::Node() : entry->value;
  }

  int line = 1;
  std::list<Entry> entries;
  std::vector<std::string> asked;
  bool ignore_other_keys = false;
};

struct ConfigSection::File {
  Mapping* Open(const YAML::Node& node, int line, std::string_view name) {
    Mapping& mapping = mappings.emplace_back();
    mapping.line = line;
    if (node.IsMap()) {
      for (const auto& member : node) Add(mapping, member.first, member.second);
      Merge(mapping);
    } else if (!node.IsNull()) {
      problems.emplace(line, fmt::format("{}: expected lines of `key: value`", name));
    }
    return &mapping;
  }

  // A merge key takes one map, or a list of them. What is written wins, and then the first.
  void Merge(Mapping& mapping) {
    // Aliases can make maps merge each other without end.
    constexpr size_t kMostMerged = 100;
    const auto merge_key = std::ranges::find(mapping.entries, "<<", &Mapping::Entry::key);
    if (merge_key == mapping.entries.end()) return;
    const int line = merge_key->line;
    std::list<YAML::Node> pending = {merge_key->value};
    mapping.entries.erase(merge_key);
    for (size_t merged = 0; !pending.empty(); ++merged) {
      const YAML::Node next = pending.front();
      pending.pop_front();
      if (merged == kMostMerged || !(next.IsMap() || next.IsSequence())) {
        problems.emplace(
            line, "<<: expected an alias of a map, such as *defaults, or a short list of them");
        return;
      }
      const auto later = pending.begin();
      for (const auto& member : next) {
        if (next.IsSequence()) {
          pending.insert(later, member);
        } else if (member.first.Scalar() == "<<") {
          pending.insert(later, member.second);
        } else if (mapping.Find(member.first.Scalar()) == nullptr) {
          Add(mapping, member.first, member.second);
        }
      }
    }
  }

  void Add(Mapping& mapping, const YAML::Node& key, const YAML::Node& value) {
    const int line = LineOf(key.Mark());
    if (const Mapping::Entry* first = mapping.Find(key.Scalar())) {
      problems.emplace(line, fmt::format("{}: already set on line {}", first->key, first->line));
    } else {
      mapping.entries.push_back({key.Scalar(), line, value});
    }
  }

  std::string path;
  std::list<Mapping> mappings;
  std::set<std::pair<int, std::string>> problems;
};

ConfigSection::ConfigSection(std::shared_ptr<File> file, Mapping* mapping)
    : file_(std::move(file)), mapping_(mapping) {}

absl::StatusOr<ConfigSection> ConfigSection::Parse(const std::string& text,
                                                   const std::string& path) {
  try {
    const std::vector<YAML::Node> documents = LoadYamlDocuments(text);
    const auto has_content = [](const YAML::Node& document) { return !document.IsNull(); };
    const auto first = std::ranges::find_if(documents, has_content);
    const YAML::Node root = first == documents.end() ? YAML::Node() : *first;
    if (std::ranges::count_if(documents, has_content) > 1) {
      const YAML::Node second = *std::find_if(first + 1, documents.end(), has_content);
      return BadRequest("{}:{}: a second YAML document; remove the --- above it", path,
                        LineOf(second.Mark()));
    }
    auto file = std::make_shared<File>();
    file->path = path;
    return ConfigSection(file, file->Open(root, LineOf(root.Mark()), "the file"));
  } catch (const YAML::Exception& error) {
    const bool has_tabs = text.find("\n\t") != std::string::npos;
    return BadRequest("{}:{}: not valid YAML: {}{}", path, LineOf(error.mark), Excerpt(error.msg),
                      has_tabs ? "; indent with spaces, not tabs" : "");
  }
}

bool ConfigSection::ReadScalar(std::string_view key, std::string& text) {
  const YAML::Node value = mapping_->Ask(key);
  if (value.IsScalar()) text = value.Scalar();
  if (value.IsMap() || value.IsSequence()) Refuse(key, "expected a single value");
  return value.IsScalar();
}

void ConfigSection::Read(std::string_view key, std::string& text) { ReadScalar(key, text); }

void ConfigSection::Read(std::string_view key, bool& flag) {
  std::string text;
  if (!ReadScalar(key, text) || YAML::convert<bool>::decode(YAML::Node(text), flag)) return;
  Refuse(key, fmt::format("expected true or false, not \"{}\"", Excerpt(text)));
}

void ConfigSection::Read(std::string_view key, std::vector<std::string>& words) {
  const YAML::Node list = mapping_->Ask(key);
  if (list.IsNull()) return;
  const auto is_word = [](const YAML::Node& item) { return item.IsScalar(); };
  if (list.IsSequence() && std::all_of(list.begin(), list.end(), is_word)) {
    words = list.as<std::vector<std::string>>();
  } else {
    Refuse(key, "expected a list such as [a, b]");
  }
}

void ConfigSection::Read(std::string_view key, std::map<std::string, std::string>& pairs) {
  ConfigSection section = Section(key);
  for (const Mapping::Entry& entry : section.mapping_->entries) {
    section.Read(entry.key, pairs[entry.key]);
  }
}

void ConfigSection::Read(std::string_view key, int64_t& count) {
  std::string text;
  if (!ReadScalar(key, text)) return;
  const double number = ParseQuantity(text).value_or(0);
  if (number >= 1 && number < 0x1p31 && number == std::floor(number)) {
    count = static_cast<int64_t>(number);
  } else {
    Refuse(key, fmt::format("expected a whole number from 1 to below 2Gi, such as 64 or 32Ki, not "
                            "\"{}\"",
                            Excerpt(text)));
  }
}

void ConfigSection::Read(std::string_view key, absl::Duration& duration, absl::Duration least) {
  std::string text;
  if (!ReadScalar(key, text)) return;
  const std::optional<absl::Duration> parsed = ParseDuration(text);
  if (!parsed) {
    Refuse(key, fmt::format("expected a duration such as 30s or 5m, not \"{}\"", Excerpt(text)));
  } else if (*parsed < least) {
    Refuse(key, fmt::format("must be at least {}", DescribeDuration(least)));
  } else {
    duration = *parsed;
  }
}

void ConfigSection::ReadPath(std::string_view key, std::string& path) {
  std::string text;
  if (!ReadScalar(key, text) || text.empty()) return;
  path = PathTo(text);
  if (!FileExists(path)) Refuse(key, fmt::format("there is no file {}", Excerpt(path)));
}

std::string ConfigSection::PathTo(const std::string& path) const {
  return PathBeside(file_->path, path);
}

ConfigSection ConfigSection::Section(std::string_view key) {
  const Mapping::Entry* entry = mapping_->Find(key);
  const int line = entry == nullptr ? mapping_->line : entry->line;
  return {file_, file_->Open(mapping_->Ask(key), line, key)};
}

std::vector<ConfigSection> ConfigSection::Sections(std::string_view key) {
  std::vector<ConfigSection> sections;
  const YAML::Node list = mapping_->Ask(key);
  if (list.IsSequence()) {
    for (const YAML::Node& item : list) {
      sections.push_back({file_, file_->Open(item, LineOf(item.Mark()), key)});
    }
  } else if (!list.IsNull()) {
    Refuse(key, "expected a list; start each entry with \"- \"");
  }
  return sections;
}

bool ConfigSection::Has(std::string_view key) const {
  const Mapping::Entry* entry = mapping_->Find(key);
  return entry != nullptr && !entry->value.IsNull();
}

bool ConfigSection::Names(std::string_view key) const { return mapping_->Find(key) != nullptr; }

void ConfigSection::Refuse(std::string_view key, std::string_view problem) {
  const Mapping::Entry* entry = mapping_->Find(key);
  file_->problems.emplace(entry == nullptr ? mapping_->line : entry->line,
                          fmt::format("{}: {}", key, problem));
}

void ConfigSection::RefuseAny(std::initializer_list<std::string_view> keys,
                              std::string_view problem) {
  for (const std::string_view key : keys) {
    if (Has(key)) Refuse(key, problem);
  }
}

void ConfigSection::IgnoreOtherKeys() { mapping_->ignore_other_keys = true; }

absl::Status ConfigSection::Finish() const {
  auto problems = file_->problems;
  for (const Mapping& mapping : file_->mappings) {
    for (const Mapping::Entry& entry : mapping.entries) {
      if (mapping.ignore_other_keys || std::ranges::count(mapping.asked, entry.key) > 0) continue;
      problems.emplace(entry.line,
                       fmt::format("unknown key \"{}\"; the nearest valid key is {}",
                                   Excerpt(entry.key, 100), Nearest(entry.key, mapping.asked)));
    }
  }
  if (problems.empty()) return absl::OkStatus();
  std::vector<std::string> lines;
  lines.reserve(problems.size());
  for (const auto& [line, problem] : problems) {
    lines.push_back(fmt::format("{}:{}: {}", file_->path, line, problem));
  }
  return BadRequest("{}", Join(lines, "\n"));
}

}  // namespace usage_adapter
