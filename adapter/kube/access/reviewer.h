#pragma once

#include <deque>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/mutex.h"
#include "kube/client/kube_api.h"
#include "os/clock.h"
#include "os/worker_pool.h"

namespace usage_adapter {

struct ReviewCacheOptions {
  absl::Duration ttl = absl::Seconds(10);
  // For an allow of what kube-apiserver has itself just authorised. It checks each request before
  // it proxies it, so a right that is taken away stops working at once all the same.
  absl::Duration vouched_ttl = absl::Minutes(5);
  int64_t entries = 8192;
};

// Posts reviews of one kind without blocking the caller. Identical ones share a call, and verdicts
// are remembered for a while; failures are not. Any thread may call it.
class Reviewer {
 public:
  using Callback = std::function<void(const absl::StatusOr<JsonDocument>&)>;

  Reviewer(const Clock& clock, KubeApi& api, std::string path, ReviewCacheOptions options);

  // Calls `done` at once if the verdict is known, and otherwise later from another thread.
  // `vouched` says that kube-apiserver has just allowed the same. No other caller gets such a
  // review's verdict.
  void Review(std::string body, bool vouched, Callback done);

 private:
  struct Remembered {
    std::string key;
    Instant expires;
  };

  void Finish(const std::string& key, bool vouched, const absl::StatusOr<JsonDocument>& verdict);
  void Evict() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Clock& clock_;
  KubeApi& api_;
  const std::string path_;
  const ReviewCacheOptions options_;

  // Keyed by a digest, so that no token is kept.
  Mutex mutex_;
  std::unordered_map<std::string, JsonDocument> verdicts_ ABSL_GUARDED_BY(mutex_);
  // Each is oldest first.
  std::deque<Remembered> brief_ ABSL_GUARDED_BY(mutex_);
  std::deque<Remembered> lasting_ ABSL_GUARDED_BY(mutex_);
  std::unordered_map<std::string, std::vector<Callback>> waiting_ ABSL_GUARDED_BY(mutex_);

  WorkerPool workers_;
};

}  // namespace usage_adapter
