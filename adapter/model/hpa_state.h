#pragma once

#include <array>
#include <string>
#include <string_view>

#include <absl/time/time.h>

namespace usage_adapter {

// From the best to the worst. The last four are trouble.
enum class HpaState { kOk, kScaling, kAtMax, kStarved, kBlind, kRefused };

inline constexpr auto kHpaStateNames =
    std::to_array<std::string_view>({"ok", "scaling", "at-max", "starved", "blind", "refused"});

inline std::string_view NameOf(HpaState state) {
  return kHpaStateNames.at(static_cast<size_t>(state));
}
inline bool IsTrouble(HpaState state) { return state > HpaState::kScaling; }

struct StateChange {
  absl::Time time{};
  HpaState state = HpaState::kOk;
  std::string why{};
};

}  // namespace usage_adapter
