// Cloud Monitoring metrics that are fetched when they are asked for, so that the adapter can
// replace Google's. The router brings a plan's GoogleQuery here. The cache serves it from memory
// and keeps it fresh, and only the first request for a query waits, for the GoogleFetcher.

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <absl/time/time.h>

#include "base/mutex.h"
#include "model/answer.h"
#include "os/clock.h"
#include "os/worker_pool.h"
#include "query/plan.h"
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
  void Get(const GoogleQuery& query, const std::string& namespace_name, Callback done);
  // Whether Get() would now call back at once.
  bool Has(const GoogleQuery& query);

 private:
  struct Entry {
    // The namespace that first asked. No namespace's queries may crowd out another's.
    std::string owner{};
    std::shared_ptr<const Fetched> fetched{};
    Instant fetched_at{};
    absl::Status problem{};
    int failures = 0;
    bool fetching = false;
    Instant next_fetch = Instant::InfinitePast();
    Instant last_used{};
    // By deadline.
    std::multimap<Instant, Callback> waiting{};
  };

  void StartFetch(const GoogleQuery& query, Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Makes room for `owner` to hold `more` queries, or else bytes.
  bool EvictOne(const std::string& owner, int64_t more, bool in_bytes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool MakeRoomFor(const std::string& owner) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::map<std::string_view, int64_t> Holdings(bool in_bytes) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Store(Entry& entry, absl::StatusOr<Fetched> result) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Refresh(const GoogleQuery& query, const std::stop_token& stop);
  void Tend();

  const Clock& clock_;
  const PassThroughOptions options_;
  const Fetch fetch_;
  Mutex mutex_;
  std::map<GoogleQuery, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  // By owner.
  std::map<std::string, int> fetching_ ABSL_GUARDED_BY(mutex_);
  // Last, since their threads use the rest.
  WorkerPool workers_;
  std::jthread tender_;
};

}  // namespace usage_adapter
