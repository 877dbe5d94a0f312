#include "router/demand.h"

namespace usage_adapter {
namespace {

// This is well within the patience of the HPA controller, and of KEDA.
constexpr absl::Duration kLongestWait = absl::Milliseconds(2500);
constexpr size_t kMostWaiting = 256;

}  // namespace

Demand::Demand(const Clock& clock, const std::map<std::string, Start>& metrics, absl::Duration idle,
               std::function<void()> wake)
    : clock_(clock), idle_(idle), wake_(std::move(wake)), waiter_(std::in_place, 1, kMostWaiting) {
  for (const auto& [name, start] : metrics) {
    Lease& lease = leases_[name];
    lease.always = start == Start::kAlways;
    if (start == Start::kJustAsked) lease.asked = clock.Now();
  }
}

Instant Demand::Note(const Metric& metric) {
  const Instant now = clock_.Now();
  const bool woke_device = Renew(metric.device_feed, now) == now;
  const Instant woken = Renew(metric.feed, now);
  // One poll reads both.
  if (woke_device || woken == now) wake_();
  return woken + kLongestWait;
}

Instant Demand::Renew(std::string_view feed, Instant now) {
  const auto found = leases_.find(feed);
  if (found == leases_.end() || found->second.always) return Instant::InfinitePast();
  Lease& lease = found->second;
  if (now - lease.asked.exchange(now) > idle_) lease.woken = now;
  return lease.woken;
}

std::set<std::string_view> Demand::Wanted() const {
  std::set<std::string_view> wanted;
  for (const auto& [name, lease] : leases_) {
    if (lease.always || clock_.Now() - lease.asked <= idle_) wanted.insert(name);
  }
  return wanted;
}

bool Demand::Await(std::function<bool()> is_read, Instant until, std::function<void()> then) {
  return waiter_ && waiter_->TrySubmit([this, is_read = std::move(is_read), until,
                                        then = std::move(then)](const std::stop_token& stop) {
    while (!is_read() && clock_.Now() < until && SleepFor(absl::Milliseconds(10), stop)) {
    }
    then();
  });
}

}  // namespace usage_adapter
