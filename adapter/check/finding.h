#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace usage_adapter {

// The effect of many findings.
inline constexpr const char* kApiServerRefuses = "The API server refuses the manifest.";

struct Finding {
  enum class Severity { kError, kWarning };

  // Stable, for scripts. docs/metrics.md lists them.
  std::string id{};
  std::string problem{};
  // What will happen if it is left.
  std::string effect{};
  std::string fix{};
  Severity severity = Severity::kError;
  // Such as "HPA ml/web".
  std::string subject{};
  // The HPA with every fix that could be made for its owner, as YAML; or empty.
  std::string manifest{};
};

// One metric of one HPA, and what this adapter would make of it.
struct ListedMetric {
  std::string namespace_name{};
  std::string hpa{};
  std::string metric{};
  bool served = false;
  // To add to passthrough.prefixes, or empty.
  std::string prefix{};
  // From what Google's adapter gives.
  bool changes = false;
  std::string note{};
};

struct Diagnosis {
  void Add(const std::string& subject, Finding finding);
  void NoteUnchecked(std::string_view what, const absl::Status& why);
  bool HasErrors() const;
  // As in "2 problems found; 5 HPAs checked."
  std::string Summary() const;

  // Valid YAML: the findings are comments, and corrected HPAs the documents.
  std::string ToText() const;
  std::string ToJson() const;

  std::vector<Finding> findings{};
  // Among them, what could not be checked, and why.
  std::vector<std::string> notes{};
  std::vector<ListedMetric> metrics{};
  // In files, of any kind.
  size_t objects_read = 0;
  size_t hpas_checked = 0;
  size_t scaled_objects_checked = 0;
  size_t scaled_jobs_checked = 0;
  // How many of the notes are of something that could not be read.
  size_t unchecked = 0;
  // Not one of the things that it was asked to check could be.
  bool checked_nothing = false;
};

}  // namespace usage_adapter
