#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "sources/common/preemption_ledger.h"

namespace usage_adapter {

struct YarnApp {
  std::string id{};
  // A full path, a short name, or whatever its user typed.
  std::string queue{};
  bool finished = false;
  // The latest moment that it tells of, by the ResourceManager's clock; 0 if it tells of none.
  int64_t latest_ms = 0;
  // Over all its attempts since the ResourceManager became active.
  Preempted preempted{};
  // Only a backfill asks for the rest.
  int64_t started_ms = 0;
  std::string node_label{};
  std::optional<double> mb_seconds{};
  double vcore_seconds = 0;
};

inline constexpr const char* kHowToSeeAll =
    "set the source's auth.username or auth.kerberos to a user in yarn.admin.acl";

// /ws/v1/cluster/apps, and one application of it.
JsonFields AppsFields(bool with_usage = false);
YarnApp DecodeApp(Json json);
bool HasPreemptionFigures(Json json);

// Reads /ws/v1/cluster/apps as it arrives. The reply may be tens of megabytes, so each application
// is cut out and decoded alone. No I/O.
class AppListReader {
 public:
  AppListReader(JsonFields keep, int64_t max_nesting)
      : keep_(std::move(keep)), max_nesting_(max_nesting) {}

  void Read(std::string_view bytes);

  // NotFound if this version's applications have no preemption figures.
  absl::StatusOr<std::vector<YarnApp>> Finish() &&;

 private:
  // Follows strings and brackets.
  void Track(char c);
  void EndElement();
  void Add(Json app);

  const JsonFields keep_;
  const int64_t max_nesting_;
  // The reply so far, with `0` and its line breaks in place of each application that was read. One
  // that cannot be read stays, so that parsing this gives the error and its line.
  std::string rest_;
  size_t element_start_ = 0;
  int64_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  // The bracket that would enclose applications opened an array.
  bool in_list_ = false;
  bool has_preemptions_ = false;
  std::vector<YarnApp> apps_;
};

}  // namespace usage_adapter
