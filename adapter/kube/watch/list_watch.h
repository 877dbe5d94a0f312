#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include <absl/container/btree_map.h>

#include "kube/client/kube_api.h"
#include "model/workloads.h"
#include "os/clock.h"

namespace usage_adapter {

struct WatchedResource {
  // Such as "/api/v1/pods".
  std::string path{};
  // Unescaped; empty for every object.
  std::string field_selector{};
  // What to keep of each object besides its name. See JsonFields.
  std::vector<std::string_view> fields{};
  // `object` does not exist if it was deleted.
  std::function<void(const ObjectKey& key, Json object)> on_change{};
  // OK when the changes so far are up to date, or else why they may not be.
  std::function<void(const absl::Status&)> on_health{};
};

// Follows one kind of object: lists it, watches it, resumes where a watch ended, and lists again
// when the server no longer remembers that far back. For one thread, on which the callbacks run.
class ListWatch {
 public:
  ListWatch(const Clock& clock, KubeApi& api, WatchedResource resource);

  // Until asked to stop.
  void Run(const std::stop_token& stop);
  // One list, or one watch to its end.
  absl::Status Step(const std::stop_token& stop);

 private:
  absl::Status List(const std::stop_token& stop);
  absl::Status Watch(const std::stop_token& stop);
  absl::Status HandleEvent(Json event);
  void Upsert(Json object);
  JsonFields FieldsUnder(const std::string& prefix) const;
  std::string Url(const std::string& query) const;
  void Report(const absl::Status& health);

  const Clock& clock_;
  KubeApi& api_;
  WatchedResource resource_;
  // Where to resume; empty when a list is needed.
  std::string version_;
  // The list during or after which each object was last seen, to tell which a relist lacks.
  absl::btree_map<std::pair<SharedString, SharedString>, int> seen_in_list_;
  int lists_ = 0;
  absl::Status health_ = absl::UnknownError("");
};

}  // namespace usage_adapter
