#include "report/gpu_claims.h"

#include <algorithm>

namespace usage_adapter {
namespace {

using Kind = GpuClaim::Kind;
using OnCharge = absl::FunctionRef<void(const GpuClaim&, const GpuCharge&)>;

struct Held {
  const GpuClaim* claim = nullptr;
  const Span* span = nullptr;
};

// Sets `holders` to one of `active` for each pod, or else to the node's.
void FindHolders(std::span<const Held> active, std::vector<Held>& holders) {
  holders.clear();
  for (const Held& held : active) {
    if (held.claim->kind == Kind::kCover) return holders.clear();
    const auto is_same_pod = [&](const Held& other) { return other.claim->pod == held.claim->pod; };
    if (held.claim->kind != Kind::kNode && std::ranges::none_of(holders, is_same_pod))
      holders.push_back(held);
  }
  if (holders.empty()) holders.push_back(active.front());
}

void ChargeHolders(std::span<const Held> holders, Millis from, Millis to, OnCharge charge) {
  // Figures of the whole device repeat, and pods' own shares add. Unmarked ones that differ can
  // only be shares.
  const auto is_equal = [&](const Held& held) {
    return held.span->value == holders.front().span->value;
  };
  const bool all_equal = std::ranges::all_of(holders, is_equal);
  const auto count = static_cast<double>(holders.size());
  const auto weight = [&](const Held& held) {
    const Kind kind = held.claim->kind;
    return (kind == Kind::kOwnShare || (kind == Kind::kUnmarked && !all_equal) ? 1 : 1 / count) /
           100;
  };
  double busy = 0;
  double peak = 0;
  for (const Held& held : holders) {
    busy += weight(held) * held.span->value;
    peak += weight(held) * held.span->peak;
  }
  const double scale = 1 / std::max(busy, 1.0);
  const double idle = 1 - busy * scale;
  const double burst = std::min(peak, 1.0) - busy * scale;
  for (const auto& held : holders) {
    if (!held.claim->is_charged) continue;
    const double own = weight(held) * held.span->value * scale;
    const double size = held.claim->size;
    charge(*held.claim,
           {from, to, size * (own + idle / count), size * own, size * (own + burst / count)});
  }
}

}  // namespace

void ChargeDevice(std::span<const GpuClaim> claims, std::span<const Timeline> timelines,
                  OnCharge charge) {
  std::vector<Held> waiting;
  for (size_t i = 0; i < claims.size(); ++i) {
    for (const Span& span : timelines[i]) waiting.push_back({&claims[i], &span});
  }
  if (claims.size() > 1)
    std::ranges::stable_sort(waiting, {}, [](const Held& held) { return held.span->from; });
  std::vector<Held> active;
  std::vector<Held> holders;
  Millis time = 0;
  for (auto next = waiting.begin(); next != waiting.end() || !active.empty();) {
    if (active.empty()) time = next->span->from;
    for (; next != waiting.end() && next->span->from <= time; ++next)
      active.insert(std::ranges::upper_bound(active, next->claim, {}, &Held::claim), *next);
    Millis until = next == waiting.end() ? kEndOfTime : next->span->from;
    for (const Held& held : active) until = std::min(until, held.span->to);
    FindHolders(active, holders);
    if (!holders.empty()) ChargeHolders(holders, time, until, charge);
    time = until;
    std::erase_if(active, [&](const Held& held) { return held.span->to <= time; });
  }
}

}  // namespace usage_adapter
