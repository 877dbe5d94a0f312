// Small tools that every folder uses, none of which does I/O: errors (here), text, JSON, CSV,
// times, shared strings and locks. What touches the operating system is in os/.
//
// Nothing throws on purpose. A function that can fail returns an absl::Status, whose code becomes
// the HTTP or gRPC status, whose message is for people, and whose reason is for code.

#pragma once

#include <cstdlib>
#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

namespace usage_adapter {

// Why an error came about, where its code does not say enough. A reason travels with its error, and
// over the API as its name, so code never has to read a message. docs/metrics.md lists them.
enum class Reason {
  kOther,
  kUnknownMetric,
  kNotPassedThrough,
  kOtherNamespace,
  kBadTarget,
  kNoSource,
  kSourceFailing,
  kStale,
  kClusterNotCurrent,
  // These four are waits: the HPA has only to hold.
  kNoReadyPod,
  kNoWarmSample,
  kUnsettled,
  kNotAnswering,
  // This one is not.
  kNoSample,
  kReviewFailed,
  // Nothing listens where a call went.
  kNoConnection,
  // The API server gives this one.
  kResourceVersionTooLarge,
};

// The name of kOther is empty, and a name that is not known reads as kOther.
std::string_view NameOf(Reason reason);
Reason ReasonNamed(std::string_view name);
Reason ReasonOf(const absl::Status& status);

// Makes errors of one code: `NotFound("no pod {}", name)`. A message is all that a user sees in
// `kubectl describe hpa`, so it gives the cause and the fix.
struct ErrorMaker {
  template <typename... Args>
  absl::Status operator()(fmt::format_string<Args...> format, Args&&... args) const {
    return Make(fmt::format(format, std::forward<Args>(args)...));
  }
  absl::Status Make(const std::string& message) const;
  constexpr ErrorMaker Because(Reason why) const { return {code, why}; }

  absl::StatusCode code = absl::StatusCode::kUnknown;
  Reason reason = Reason::kOther;
};

// Makes errors with the code and the reason of `error`.
inline ErrorMaker Like(const absl::Status& error) { return {error.code(), ReasonOf(error)}; }

// Named after the Kubernetes `Status` reasons that they become.
// NOLINTBEGIN(readability-identifier-naming): they are called like functions.
inline constexpr ErrorMaker BadRequest{absl::StatusCode::kInvalidArgument};
inline constexpr ErrorMaker Unauthorized{absl::StatusCode::kUnauthenticated};
inline constexpr ErrorMaker Forbidden{absl::StatusCode::kPermissionDenied};
inline constexpr ErrorMaker NotFound{absl::StatusCode::kNotFound};
inline constexpr ErrorMaker MethodNotAllowed{absl::StatusCode::kUnimplemented};
inline constexpr ErrorMaker Conflict{absl::StatusCode::kAborted};
inline constexpr ErrorMaker Gone{absl::StatusCode::kOutOfRange};
inline constexpr ErrorMaker TooManyRequests{absl::StatusCode::kResourceExhausted};
inline constexpr ErrorMaker Unavailable{absl::StatusCode::kUnavailable};
// Not a reason: a source's reply that cannot be used whole, though the source is up.
inline constexpr ErrorMaker Incomplete{absl::StatusCode::kDataLoss};
// NOLINTEND(readability-identifier-naming)

inline std::string_view MessageOf(const absl::Status& status) {
  return {status.message().data(), status.message().size()};
}

// Another server's words may quote any namespace's data. They travel beside a message, for the log
// alone.
absl::Status WithWordsForLog(absl::Status status, std::string_view words);
// The message, and then any such words.
std::string MessageForLog(const absl::Status& status);

// Puts "context: " before an error's message.
absl::Status WithContext(std::string_view context, const absl::Status& status);

template <typename T>
absl::StatusOr<T> WithContext(std::string_view context, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return WithContext(context, result.status());
}

// Turns whatever `work` throws into an error. A source's reply must never end the process.
template <typename Work>
auto CatchAll(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& thrown) {
    return Unavailable("the adapter could not handle its reply ({})", thrown.what());
  }
}

}  // namespace usage_adapter

#define RETURN_IF_ERROR(expression) \
  if (absl::Status failure = (expression); !failure.ok()) return failure

#define ASSIGN_OR_RETURN(target, expression) ASSIGN_OR_RETURN_AT(__LINE__, target, expression)
#define ASSIGN_OR_RETURN_AT(line, target, expression) ASSIGN_OR_RETURN_IN(line, target, expression)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSIGN_OR_RETURN_IN(line, target, expression)     \
  auto result_##line = (expression);                      \
  if (!result_##line.ok()) return result_##line.status(); \
  target = *std::move(result_##line)
// NOLINTEND(bugprone-macro-parentheses)

// States what the code has made sure of, whatever its input. The sanitizers' and the fuzzer's
// builds check it. Those need NDEBUG to match Debian's libraries, which is why this is not
// `assert`.
#ifdef _GLIBCXX_ASSERTIONS
#define INVARIANT(condition) \
  ((condition)               \
       ? void()              \
       : (fmt::print(stderr, "{}:{}: not {}\n", __FILE__, __LINE__, #condition), std::abort()))
#else
#define INVARIANT(condition) static_cast<void>(sizeof(bool(condition)))
#endif
