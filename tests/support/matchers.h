#pragma once

#include <functional>
#include <string>

#include <absl/time/clock.h>
#include <gmock/gmock.h>

#include "base/status.h"

namespace usage_adapter {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// For EXPECT_TRUE(IsOk(result)).
template <typename T>
testing::AssertionResult IsOk(const T& result) {
  if (StatusOf(result).ok()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << StatusOf(result);
}

// For EXPECT_TRUE(Fails(result, NotFound, "part of the message")).
template <typename T>
testing::AssertionResult Fails(const T& result, ErrorMaker kind, std::string_view text) {
  const absl::Status status = StatusOf(result);
  const bool has_reason = kind.reason == Reason::kOther || kind.reason == ReasonOf(status);
  if (status.code() == kind.code && has_reason &&
      MessageOf(status).find(text) != std::string_view::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the result is " << status;
}

// Waits, for a bounded time, for another thread to make `condition` true.
inline bool Eventually(const std::function<bool()>& condition) {
  const absl::Time deadline = absl::Now() + absl::Seconds(20);
  while (!condition()) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(absl::Milliseconds(2));
  }
  return true;
}

}  // namespace usage_adapter
