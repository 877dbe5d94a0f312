#include "report/share_ledger.h"

#include <cmath>
#include <numbers>

namespace usage_adapter {

void ShareLedger::Account::Add(const Account& more) {
  windows.resize(more.windows.size());
  for (size_t i = 0; i < windows.size(); ++i) windows[i].Add(more.windows[i]);
  for (size_t i = 0; i < amounts.size(); ++i) amounts.at(i) += more.amounts.at(i);
}

ShareLedger::Usage ShareLedger::Account::Total() const {
  Usage total;
  for (const Usage& window : windows) total.Add(window);
  return total;
}

ShareLedger::ShareLedger(const ShareSettings& settings, const std::vector<Millis>& edges) {
  for (const Millis edge : edges) edges_.push_back(static_cast<double>(edge) / 1000);
  for (size_t i = 0; i < kUsageKinds.size(); ++i) {
    const auto weight = settings.weights.find(kUsageKinds.at(i));
    if (weight == settings.weights.end() || weight->second == 0) continue;
    const double half_life = absl::ToDoubleSeconds(settings.HalfLifeOf(kUsageKinds.at(i)));
    const double rate = half_life == 0 ? 0 : std::numbers::ln2 / half_life;
    const auto alike = std::ranges::find(components_, rate, &Component::rate);
    Component& component =
        alike == components_.end() ? components_.emplace_back(Component{rate}) : *alike;
    component.weights.at(i) = weight->second / settings.WeightSum();
  }
}

void ShareLedger::Add(const JobUsage& job) {
  const double at = edges_.back();
  if (job.start > at) return;
  Account& account = accounts_[absl::string_view(job.user.data(), job.user.size())]
                              [absl::string_view(job.project.data(), job.project.size())];
  account.windows.resize(edges_.size());

  const double length = job.end - job.start;
  const double end = std::min(job.end, at);
  for (size_t i = 0; i < account.amounts.size(); ++i) {
    account.amounts[i] += job.amounts[i] * (length == 0 ? 1 : (end - job.start) / length);
  }
  // Window i ends at edge i.
  auto window = static_cast<size_t>(std::upper_bound(edges_.begin(), edges_.end() - 1, job.start) -
                                    edges_.begin());
  if (length == 0) Book(job, 1, end, end, account.windows[window]);
  for (double from = job.start; from < end; ++window) {
    const double to = std::min(end, edges_[window]);
    Book(job, (to - from) / length, from, to, account.windows[window]);
    from = to;
  }
}

void ShareLedger::Book(const JobUsage& job, double part, double from, double to,
                       Usage& usage) const {
  for (const auto& [rate, weights] : components_) {
    const double raw =
        part * std::inner_product(weights.begin(), weights.end(), job.amounts.begin(), 0.0);
    // The mean of e^(-rate x age) over the ages from `to` back to `from`.
    const double spread = rate * (to - from);
    const double kept =
        std::exp(-rate * (edges_.back() - to)) * (spread == 0 ? 1 : -std::expm1(-spread) / spread);
    usage.Add({raw, raw * kept});
  }
}

ShareLedger::Accounts ShareLedger::TakeAccounts() {
  Accounts accounts;
  for (auto& [user, projects] : std::exchange(accounts_, {})) {
    for (auto& [project, account] : projects) accounts[{user, project}] = std::move(account);
  }
  return accounts;
}

}  // namespace usage_adapter
