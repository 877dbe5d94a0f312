#include "kube/client/kube_client.h"

#include <absl/strings/cord.h>

#include "base/text.h"

namespace usage_adapter {
namespace {

constexpr const char* kWordsPayload = "words";
constexpr size_t kMaxReplyBytes = size_t{256} << 20;
constexpr absl::Duration kWriteTimeout = absl::Seconds(10);

absl::StatusOr<JsonDocument> ParseReply(std::string_view body, const JsonFields& keep) {
  return WithContext("the API server's reply", JsonDocument::Parse(body, keep));
}

// Handles and removes the whole lines in `received`.
absl::Status ConsumeEvents(std::string& received, const KubeApi::WatchHandler& handler) {
  size_t start = 0;
  for (size_t end = 0; (end = received.find('\n', start)) != std::string::npos; start = end + 1) {
    const std::string_view line = std::string_view(received).substr(start, end - start);
    ASSIGN_OR_RETURN(const JsonDocument event, ParseReply(line, handler.keep));
    RETURN_IF_ERROR(handler.on_event(event.root()));
  }
  received.erase(0, start);
  return absl::OkStatus();
}

}  // namespace

absl::Status KubeError(int64_t http_status, Json status, std::string_view text) {
  ErrorMaker error = Unavailable;
  if (http_status == 400 || http_status == 422) error = BadRequest;
  if (http_status == 403) error = Forbidden;
  if (http_status == 404) error = NotFound;
  if (http_status == 409) error = Conflict;
  if (http_status == 410) error = Gone;
  for (const Json cause : status["details"]["causes"].Items()) {
    if (error.reason == Reason::kOther) error.reason = ReasonNamed(cause["reason"].String());
  }
  const std::string words = Excerpt(status.Exists() ? status["message"].String() : text, 600);
  absl::Status made = error("the API server answered {} ({})", http_status, words);
  made.SetPayload(kWordsPayload, absl::Cord(words));
  return made;
}

absl::Status InServersWords(const absl::Status& error) {
  const auto words = error.GetPayload(kWordsPayload);
  return words ? Like(error).Make(std::string(*words)) : error;
}

KubeClient::KubeClient(const Clock& clock, ClusterAccess access)
    : credentials_(clock, std::move(access)) {}

absl::StatusOr<JsonDocument> KubeClient::Get(const std::string& path, const JsonFields& keep,
                                             absl::Duration timeout, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const HttpCall call, CallTo(path, timeout, stop));
  ASSIGN_OR_RETURN(const std::string body, Send(call, stop));
  return ParseReply(body, keep);
}

absl::StatusOr<JsonDocument> KubeClient::Post(const std::string& path, const std::string& body,
                                              const JsonFields& keep, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(HttpCall call, CallTo(path, kWriteTimeout, stop));
  call.headers.emplace_back("Content-Type: application/json");
  call.body = body;
  ASSIGN_OR_RETURN(const std::string reply, Send(call, stop));
  return ParseReply(reply, keep);
}

absl::StatusOr<JsonDocument> KubeClient::Patch(const std::string& path, PatchType type,
                                               const std::string& body,
                                               const std::stop_token& stop) {
  ASSIGN_OR_RETURN(HttpCall call, CallTo(path, kWriteTimeout, stop));
  call.headers.emplace_back(type == PatchType::kMerge
                                ? "Content-Type: application/merge-patch+json"
                                : "Content-Type: application/apply-patch+yaml");
  call.method = "PATCH";
  call.body = body;
  ASSIGN_OR_RETURN(const std::string reply, Send(call, stop));
  return ParseReply(reply, {});
}

absl::Status KubeClient::Delete(const std::string& path, const std::string& resource_version,
                                const std::stop_token& stop) {
  ASSIGN_OR_RETURN(HttpCall call, CallTo(path, kWriteTimeout, stop));
  call.headers.emplace_back("Content-Type: application/json");
  call.method = "DELETE";
  std::string body = R"({"preconditions":{"resourceVersion":)";
  AppendJsonString(body, resource_version);
  call.body = body + "}}";
  return Send(call, stop).status();
}

absl::Status KubeClient::Watch(const std::string& path, const WatchHandler& handler,
                               absl::Duration timeout, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(HttpCall call, CallTo(path, timeout, stop));
  call.on_data = [&](std::string& received) {
    RETURN_IF_ERROR(ConsumeEvents(received, handler));
    handler.on_open();
    return absl::OkStatus();
  };
  return Send(call, stop).status();
}

absl::StatusOr<HttpCall> KubeClient::CallTo(const std::string& path, absl::Duration timeout,
                                            const std::stop_token& stop) {
  ASSIGN_OR_RETURN(HttpCall call, credentials_.CallTo(path, stop));
  call.headers.emplace_back("Accept: application/json");
  call.timeout = timeout;
  call.max_reply_bytes = kMaxReplyBytes;
  return call;
}

absl::StatusOr<std::string> KubeClient::Send(const HttpCall& call, const std::stop_token& stop) {
  HttpReply reply;
  // A read that is throttled waits as it is told, so that a long list goes on from the page that it
  // had reached.
  absl::Duration patience = call.body ? absl::ZeroDuration() : call.timeout;
  while (true) {
    ASSIGN_OR_RETURN(reply, WithContext("calling the API server", http_.Send(call, stop)));
    const absl::Duration wait = std::max(reply.retry_after, absl::Seconds(1));
    patience -= wait;
    if (reply.status != 429 || patience < absl::ZeroDuration() || !SleepFor(wait, stop)) break;
  }
  if (reply.status / 100 == 2) return std::move(reply.body);
  if (reply.status == 401) credentials_.Forget();
  const absl::StatusOr<JsonDocument> status = JsonDocument::Parse(reply.body);
  return KubeError(reply.status, status.ok() ? status->root() : Json(), reply.body);
}

}  // namespace usage_adapter
