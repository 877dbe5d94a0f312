#include "kube/access/reviewer.h"

#include "tls/openssl.h"

namespace usage_adapter {
namespace {

constexpr int kWorkers = 4;
constexpr size_t kMaxWaiting = 256;

}  // namespace

Reviewer::Reviewer(const Clock& clock, KubeApi& api, std::string path, ReviewCacheOptions options)
    : clock_(clock),
      api_(api),
      path_(std::move(path)),
      options_(options),
      workers_(kWorkers, kMaxWaiting) {}

void Reviewer::Review(std::string body, Callback done) {
  const std::string key = Sha256(body);
  MutexLock lock(mutex_);
  Evict();
  if (const auto known = verdicts_.find(key); known != verdicts_.end()) {
    const JsonDocument verdict = known->second;
    lock.unlock();
    done(verdict);
    return;
  }
  std::vector<Callback>& waiting = waiting_[key];
  waiting.push_back(std::move(done));
  if (waiting.size() > 1) return;
  lock.unlock();

  const bool queued =
      workers_.TrySubmit([this, key, body = std::move(body)](const std::stop_token& stop) {
        JsonFields keep;
        keep.Add("status");
        Finish(key, api_.Post(path_, body, keep, stop));
      });
  if (!queued) Finish(key, Unavailable("{} other reviews are already waiting", kMaxWaiting));
}

void Reviewer::Finish(const std::string& key, const absl::StatusOr<JsonDocument>& verdict) {
  MutexLock lock(mutex_);
  if (verdict.ok()) {
    verdicts_.emplace(key, *verdict);
    oldest_first_.push_back({key, clock_.Now() + options_.ttl});
  }
  const auto waiting = waiting_.extract(key);
  lock.unlock();
  for (const Callback& done : waiting.mapped()) done(verdict);
}

void Reviewer::Evict() {
  const Instant now = clock_.Now();
  while (!oldest_first_.empty() &&
         (oldest_first_.front().expires <= now || std::ssize(oldest_first_) > options_.entries)) {
    verdicts_.erase(oldest_first_.front().key);
    oldest_first_.pop_front();
  }
}

}  // namespace usage_adapter
