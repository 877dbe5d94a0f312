#include "passthrough/query_cache.h"

#include <algorithm>

#include "os/system.h"

namespace usage_adapter {
namespace {

constexpr int kWorkers = 8;
constexpr absl::Duration kTendEvery = absl::Milliseconds(100);
// An HPA asks every 15 s, so with a short interval its query must still outlast the gap.
constexpr absl::Duration kLeastIdleLife = absl::Seconds(20);
constexpr int kIdleIntervals = 5;
constexpr int64_t kLargeResult = 1 << 20;

}  // namespace

absl::Status TooLargeToCache(const PassThroughLimits& limits) {
  return Unavailable(
      "the reply does not fit in {} bytes (limits.passthroughBytes); narrow the selector, or add a "
      "reducer",
      limits.bytes);
}

QueryCache::QueryCache(const Clock& clock, PassThroughOptions options, Fetch fetch)
    : clock_(clock),
      options_(std::move(options)),
      fetch_(std::move(fetch)),
      workers_(kWorkers, static_cast<size_t>(2 * options_.limits.queries)),
      tender_([this](const std::stop_token& stop) {
        while (SleepFor(kTendEvery, stop)) Tend();
      }) {}

void QueryCache::Get(const GoogleQuery& query, const std::string& namespace_name, Callback done) {
  const Instant now = clock_.Now();
  MutexLock lock(mutex_);
  if (!entries_.contains(query) && !MakeRoomFor(namespace_name)) {
    lock.unlock();
    done(nullptr, TooManyRequests("{} other queries are waiting for Cloud Monitoring "
                                  "(limits.passthroughQueries); try again shortly",
                                  options_.limits.queries));
    return;
  }

  Entry& entry = entries_.try_emplace(query, Entry{namespace_name}).first->second;
  entry.last_used = now;
  if (now - entry.fetched_at > options_.max_age) entry.fetched = nullptr;
  if (now >= entry.next_fetch) StartFetch(query, entry);
  if (entry.fetched == nullptr && entry.problem.ok()) {
    entry.waiting.emplace(now + options_.limits.wait, std::move(done));
    return;
  }
  const std::shared_ptr<const Fetched> fetched = entry.fetched;
  const absl::Status problem = entry.problem;
  lock.unlock();
  done(fetched, problem);
}

bool QueryCache::Has(const GoogleQuery& query) {
  MutexLock lock(mutex_);
  const auto found = entries_.find(query);
  if (found == entries_.end()) return false;
  const Entry& entry = found->second;
  return !entry.problem.ok() ||
         (entry.fetched != nullptr && clock_.Now() - entry.fetched_at <= options_.max_age);
}

// An entry is never removed while it is fetching, so the queue has room for each.
void QueryCache::StartFetch(const GoogleQuery& query, Entry& entry) {
  if (entry.fetching) return;
  // Tend() starts the rest of a namespace's as these end.
  int& of_owner = fetching_[entry.owner];
  if (of_owner >= kWorkers / 2) return;
  entry.fetching =
      workers_.TrySubmit([this, query](const std::stop_token& stop) { Refresh(query, stop); });
  if (entry.fetching) ++of_owner;
}

std::map<std::string_view, int64_t> QueryCache::Holdings(bool in_bytes) const {
  std::map<std::string_view, int64_t> holdings;
  for (const auto& [query, entry] : entries_) {
    const int64_t bytes = entry.fetched == nullptr ? 0 : entry.fetched->bytes;
    holdings[entry.owner] += in_bytes ? bytes : 1;
  }
  return holdings;
}

// Where the namespace that has the most is waiting for them all, another goes over the limit for a
// while.
bool QueryCache::MakeRoomFor(const std::string& owner) {
  if (std::ssize(entries_) < options_.limits.queries || EvictOne(owner, 1, /*in_bytes=*/false))
    return true;
  std::map<std::string_view, int64_t> holdings = Holdings(/*in_bytes=*/false);
  const int64_t own = holdings[owner];
  return std::ssize(entries_) < 2 * options_.limits.queries &&
         std::ranges::any_of(holdings, [&](const auto& other) { return other.second > own + 1; });
}

// It takes from the namespace that holds the most, and never from one that holds less than `owner`
// would.
bool QueryCache::EvictOne(const std::string& owner, int64_t more, bool in_bytes) {
  std::map<std::string_view, int64_t> holdings = Holdings(in_bytes);
  const int64_t own = holdings[owner] += more;
  const auto is_busy = [](const Entry& entry) { return entry.fetching || !entry.waiting.empty(); };
  const auto victim = std::ranges::min_element(entries_, {}, [&](const auto& pair) {
    const Entry& entry = pair.second;
    return std::tuple(is_busy(entry), -holdings[entry.owner], entry.last_used);
  });
  if (victim == entries_.end() || is_busy(victim->second) || holdings[victim->second.owner] < own)
    return false;
  entries_.erase(victim);
  return true;
}

void QueryCache::Store(Entry& entry, absl::StatusOr<Fetched> result) {
  const auto bytes_of_others = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    int64_t bytes = 0;
    for (const auto& [query, other] : entries_) {
      if (&other != &entry && other.fetched != nullptr) bytes += other.fetched->bytes;
    }
    return bytes;
  };
  while (result.ok() && bytes_of_others() + result->bytes > options_.limits.bytes) {
    if (result->bytes <= options_.limits.bytes &&
        EvictOne(entry.owner, result->bytes, /*in_bytes=*/true))
      continue;
    result = TooLargeToCache(options_.limits);
  }

  const Instant now = clock_.Now();
  entry.problem = result.status();
  if (result.ok()) {
    entry.fetched = std::make_shared<Fetched>(*std::move(result));
    entry.fetched_at = now;
    entry.failures = 0;
    entry.next_fetch = now + options_.interval;
    return;
  }
  if (absl::IsNotFound(entry.problem) || now - entry.fetched_at > options_.max_age) {
    entry.fetched = nullptr;
  }
  const absl::Duration first = absl::IsResourceExhausted(entry.problem)
                                   ? std::max(options_.interval, absl::Seconds(5))
                                   : std::min(options_.interval, absl::Seconds(5));
  entry.next_fetch = now + Backoff(++entry.failures, first, std::max(first, 2 * options_.interval));
}

void QueryCache::Refresh(const GoogleQuery& query, const std::stop_token& stop) {
  absl::StatusOr<Fetched> result = CatchAll([&] { return fetch_(query, stop); });
  if (!result.ok() || result->bytes > kLargeResult) ReturnFreedMemory();
  MutexLock lock(mutex_);
  Entry& entry = entries_.at(query);
  Store(entry, std::move(result));
  entry.fetching = false;
  if (--fetching_[entry.owner] == 0) fetching_.erase(entry.owner);
  const std::multimap<Instant, Callback> waiting = std::exchange(entry.waiting, {});
  const std::shared_ptr<const Fetched> fetched = entry.fetched;
  const absl::Status problem = entry.problem;
  lock.unlock();
  for (const auto& [deadline, done] : waiting) done(fetched, problem);
}

void QueryCache::Tend() {
  const Instant now = clock_.Now();
  const absl::Duration idle_life = std::max(kIdleIntervals * options_.interval, kLeastIdleLife);
  std::vector<Callback> late;
  MutexLock lock(mutex_);
  std::erase_if(entries_, [&](const auto& pair) {
    const Entry& entry = pair.second;
    return !entry.fetching && entry.waiting.empty() && now - entry.last_used > idle_life;
  });
  for (auto& [query, entry] : entries_) {
    if (now >= entry.next_fetch) StartFetch(query, entry);
    while (!entry.waiting.empty() && entry.waiting.begin()->first <= now) {
      late.push_back(std::move(entry.waiting.extract(entry.waiting.begin()).mapped()));
    }
  }
  lock.unlock();
  for (const Callback& done : late) {
    done(nullptr,
         Unavailable("Cloud Monitoring has not answered within {} (limits.passthroughWait). "
                     "The query goes on, so try again shortly",
                     DescribeDuration(options_.limits.wait)));
  }
}

}  // namespace usage_adapter
