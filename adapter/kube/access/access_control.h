// Decides whether a request to the API port may be answered. The caller is the user whom
// kube-apiserver's front proxy names, or the holder of a bearer token, and RBAC says what they may
// read. Both reviews are cached, so most requests wait for neither.

#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <optional>
#include <thread>

#include "base/mutex.h"
#include "kube/access/front_proxy.h"
#include "kube/access/reviewer.h"
#include "kube/watch/list_watch.h"

namespace usage_adapter {

// Leaves who a caller is, and what they may read, to the API server.
class AccessControl {
 public:
  // OK, or Unauthorized, Forbidden, or Unavailable if a review failed.
  using Callback = std::function<void(const absl::Status&)>;

  // Starts to follow the front proxy's settings.
  AccessControl(const Clock& clock, KubeApi& api, ReviewCacheOptions cache);

  // Whether it has read those settings yet.
  bool synced() const { return synced_; }

  // The groups for which kube-apiserver has lately sent a request here. It probes each of its
  // APIServices twice a minute, so these are the ones that point at the adapter.
  std::vector<ApiGroup> Routed() const;

  // Authenticates the caller, and authorises `read` if there is one. It never blocks: `done` is
  // called at once or later from another thread. For the thread that owns `request`.
  void Admit(const HttpRequest& request, std::optional<MetricRead> read, Callback done);

 private:
  WatchedResource FrontProxySettings();
  void Authorize(const User& user, std::optional<MetricRead> read, bool vouched, Callback done);

  const Clock& clock_;
  Published<FrontProxy> front_proxy_;
  std::atomic<bool> synced_ = false;
  struct Routing {
    ApiGroup group;
    std::atomic<Instant> last = Instant::InfinitePast();
  };
  std::array<Routing, 2> routings_{{{kExternalMetrics}, {kCustomMetrics}}};
  // Apart, so that strangers' tokens cannot delay the HPA's reviews. A token review goes on to an
  // access review, so it has to be destroyed first.
  Reviewer access_reviews_;
  Reviewer token_reviews_;
  ListWatch watch_;
  std::jthread watch_thread_;
};

}  // namespace usage_adapter
