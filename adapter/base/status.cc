#include "base/status.h"

#include <algorithm>
#include <array>

#include <absl/strings/cord.h>

namespace usage_adapter {
namespace {

constexpr const char* kReasonPayload = "reason";

// In the order of Reason.
constexpr auto kReasonNames = std::to_array<std::string_view>(
    {"", "UnknownMetric", "NotPassedThrough", "OtherNamespace", "BadTarget", "NoSource",
     "SourceFailing", "Stale", "ClusterNotCurrent", "NoReadyPod", "NoWarmSample", "Unsettled",
     "NoSample", "ReviewFailed", "ResourceVersionTooLarge"});
static_assert(kReasonNames.size() == static_cast<size_t>(Reason::kResourceVersionTooLarge) + 1);

}  // namespace

std::string_view NameOf(Reason reason) { return kReasonNames.at(static_cast<size_t>(reason)); }

Reason ReasonNamed(std::string_view name) {
  const auto* known = std::ranges::find(kReasonNames, name);
  return known == kReasonNames.end() ? Reason::kOther
                                     : static_cast<Reason>(known - kReasonNames.begin());
}

Reason ReasonOf(const absl::Status& status) {
  return ReasonNamed(std::string(status.GetPayload(kReasonPayload).value_or(absl::Cord())));
}

absl::Status ErrorMaker::Make(const std::string& message) const {
  absl::Status error(code, message);
  if (reason != Reason::kOther) {
    error.SetPayload(kReasonPayload, absl::Cord(std::string(NameOf(reason))));
  }
  return error;
}

}  // namespace usage_adapter
