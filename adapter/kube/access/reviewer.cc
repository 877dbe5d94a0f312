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

void Reviewer::Review(std::string body, bool vouched, Callback done) {
  const std::string key = Sha256(body) + (vouched ? 'v' : 'd');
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
      workers_.TrySubmit([this, key, vouched, body = std::move(body)](const std::stop_token& stop) {
        JsonFields keep;
        keep.Add("status");
        Finish(key, vouched, api_.Post(path_, body, keep, stop));
      });
  if (!queued)
    Finish(key, vouched, Unavailable("{} other reviews are already waiting", kMaxWaiting));
}

void Reviewer::Finish(const std::string& key, bool vouched,
                      const absl::StatusOr<JsonDocument>& verdict) {
  MutexLock lock(mutex_);
  if (verdict.ok()) {
    verdicts_.emplace(key, *verdict);
    const bool lasts = vouched && (*verdict)["status"]["allowed"].IsTrue();
    (lasts ? lasting_ : brief_)
        .push_back({key, clock_.Now() + (lasts ? options_.vouched_ttl : options_.ttl)});
  }
  const auto waiting = waiting_.extract(key);
  lock.unlock();
  for (const Callback& done : waiting.mapped()) done(verdict);
}

void Reviewer::Evict() {
  const Instant now = clock_.Now();
  // The brief ones make room first, so that no flood of denials costs an HPA its verdict.
  for (std::deque<Remembered>* queue : {&brief_, &lasting_}) {
    while (!queue->empty() &&
           (queue->front().expires <= now || std::ssize(verdicts_) > options_.entries)) {
      verdicts_.erase(queue->front().key);
      queue->pop_front();
    }
  }
}

}  // namespace usage_adapter
