#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <absl/time/time.h>

#include "os/clock.h"
#include "os/worker_pool.h"
#include "passthrough/google_filter.h"
#include "query/answer.h"
#include "snapshots/source_snapshot.h"

namespace usage_adapter {

class MonitoringService;

struct PassThroughLimits {
  // Of the cache.
  int64_t queries = 1024;
  int64_t bytes = int64_t{32} << 20;
  // How long a request waits for a result that is not cached.
  absl::Duration wait = absl::Seconds(5);
};

// Mostly those of the cloud-monitoring source that it goes through.
struct PassThroughOptions {
  std::string source{};
  std::shared_ptr<MonitoringService> service{};
  absl::Duration interval{};
  absl::Duration max_age{};
  absl::Duration longest_window{};
  int64_t max_series = 0;
  PassThroughLimits limits{};
};

// What one query found: items, or with `as_gpus` a snapshot.
struct Fetched {
  std::vector<Item> items{};
  std::shared_ptr<const SourceSnapshot> gpus{};
  // About how much memory it takes.
  int64_t bytes = 0;
};

absl::Status TooLargeToCache(const PassThroughLimits& limits);

// The results of recent queries. One in use is fetched again each interval, so that only its first
// request waits, and identical requests share a fetch. Any thread may call it.
class QueryCache {
 public:
  // `fetched` is null if there is none to serve. Beside one, `problem` is why it is growing old.
  using Callback = std::function<void(const std::shared_ptr<const Fetched>& fetched,
                                      const absl::Status& problem)>;
  // NotFound means that there is nothing to find, which an older result must not contradict.
  using Fetch = std::function<absl::StatusOr<Fetched>(const GoogleQuery&, const std::stop_token&)>;

  QueryCache(const Clock& clock, PassThroughOptions options, Fetch fetch);

  // Never blocks. Calls `done` once, now or from another thread, unless the cache is destroyed.
  void Get(const GoogleQuery& query, Callback done);

 private:
  struct Entry {
    std::shared_ptr<const Fetched> fetched{};
    absl::Time fetched_at{};
    absl::Status problem{};
    int failures = 0;
    bool fetching = false;
    absl::Time next_fetch = absl::InfinitePast();
    absl::Time last_used{};
    // By deadline.
    std::multimap<absl::Time, Callback> waiting{};
  };

  // These three need the lock.
  void StartFetch(const GoogleQuery& query, Entry& entry);
  bool EvictOne();
  void Store(Entry& entry, absl::StatusOr<Fetched> result);

  void Refresh(const GoogleQuery& query, const std::stop_token& stop);
  void Tend();

  const Clock& clock_;
  const PassThroughOptions options_;
  const Fetch fetch_;
  std::mutex mutex_;
  std::map<GoogleQuery, Entry> entries_;
  // Last, since their threads use the rest.
  WorkerPool workers_;
  std::jthread tender_;
};

}  // namespace usage_adapter
