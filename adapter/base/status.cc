#include "base/status.h"

#include <algorithm>
#include <array>

#include <absl/strings/cord.h>

namespace usage_adapter {
namespace {

constexpr const char* kReasonPayload = "reason";
constexpr const char* kLogPayload = "log";

// In the order of Reason.
constexpr auto kReasonNames = std::to_array<std::string_view>(
    {"", "UnknownMetric", "NotPassedThrough", "OtherNamespace", "BadTarget", "NoSource",
     "SourceFailing", "Stale", "ClusterNotCurrent", "NoReadyPod", "NoWarmSample", "Unsettled",
     "ServerNotAnswering", "NoSample", "ReviewFailed", "NoConnection", "ResourceVersionTooLarge"});
static_assert(kReasonNames.size() == static_cast<size_t>(Reason::kResourceVersionTooLarge) + 1);

}  // namespace

std::string_view NameOf(Reason reason) { return kReasonNames.at(static_cast<size_t>(reason)); }

Reason ReasonNamed(std::string_view name) {
  const auto* known = std::ranges::find(kReasonNames, name);
  return known == kReasonNames.end() ? Reason::kOther
                                     : static_cast<Reason>(known - kReasonNames.begin());
}

Reason ReasonOf(const absl::Status& status) {
  if (status.ok()) return Reason::kOther;
  return ReasonNamed(std::string(status.GetPayload(kReasonPayload).value_or(absl::Cord())));
}

absl::Status ErrorMaker::Make(const std::string& message) const {
  absl::Status error(code, message);
  if (reason != Reason::kOther) {
    error.SetPayload(kReasonPayload, absl::Cord(std::string(NameOf(reason))));
  }
  return error;
}

absl::Status WithWordsForLog(absl::Status status, std::string_view words) {
  status.SetPayload(kLogPayload, absl::Cord(std::string(words)));
  return status;
}

std::string MessageForLog(const absl::Status& status) {
  const auto words = status.GetPayload(kLogPayload);
  return std::string(MessageOf(status)) + (words ? ": " + std::string(*words) : "");
}

absl::Status WithContext(std::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  absl::Status placed = Like(status)("{}: {}", context, MessageOf(status));
  if (const auto words = status.GetPayload(kLogPayload)) placed.SetPayload(kLogPayload, *words);
  return placed;
}

}  // namespace usage_adapter
