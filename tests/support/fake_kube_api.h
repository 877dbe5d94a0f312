#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "kube/client/kube_api.h"
#include "os/clock.h"

namespace usage_adapter {

// An API server whose replies a test scripts, for what a real one does too rarely to wait for.
// Set the scripts before any thread uses it.
class FakeKubeApi final : public KubeApi {
 public:
  using Reply = absl::StatusOr<std::string>;

  absl::StatusOr<JsonDocument> Get(const std::string& path, const JsonFields& keep,
                                   absl::Duration /*timeout*/,
                                   const std::stop_token& /*stop*/) override {
    Log(path);
    ASSIGN_OR_RETURN(const std::string reply, get(path));
    return JsonDocument::Parse(reply, keep);
  }

  absl::StatusOr<JsonDocument> Post(const std::string& path, const std::string& body,
                                    const JsonFields& keep,
                                    const std::stop_token& /*stop*/) override {
    Log("POST " + path);
    ASSIGN_OR_RETURN(const std::string reply, post(body));
    return JsonDocument::Parse(reply, keep);
  }

  absl::StatusOr<JsonDocument> Patch(const std::string& path, PatchType /*type*/,
                                     const std::string& body,
                                     const std::stop_token& /*stop*/) override {
    Log("PATCH " + path);
    ASSIGN_OR_RETURN(const std::string reply, patch(body));
    return JsonDocument::Parse(reply);
  }

  absl::Status Delete(const std::string& path, const std::string& /*resource_version*/,
                      const std::stop_token& /*stop*/) override {
    Log("DELETE " + path);
    return absl::OkStatus();
  }

  absl::Status Watch(const std::string& path, const WatchHandler& handler, absl::Duration timeout,
                     const std::stop_token& stop) override {
    Log(path);
    if (watch) return watch(path, handler);
    SleepFor(timeout, stop);
    return absl::OkStatus();
  }

  static absl::Status Emit(const WatchHandler& handler, const std::string& event) {
    return handler.on_event(JsonDocument::Parse(event, handler.keep).value().root());
  }

  static std::string List(std::string_view items, std::string_view next_page = "") {
    return fmt::format(
        R"({{"metadata": {{"resourceVersion": "7", "continue": "{}"}}, "items": [{}]}})", next_page,
        items);
  }

  std::vector<std::string> calls() const {
    const std::scoped_lock lock(mutex_);
    return calls_;
  }

  std::function<Reply(const std::string& path)> get = [](const std::string&) { return List(""); };
  std::function<Reply(const std::string& body)> post;
  std::function<Reply(const std::string& body)> patch;
  // With none, a watch stays open and quiet.
  std::function<absl::Status(const std::string& path, const WatchHandler&)> watch;

 private:
  void Log(const std::string& call) {
    const std::scoped_lock lock(mutex_);
    calls_.push_back(call);
  }

  mutable std::mutex mutex_;
  std::vector<std::string> calls_;
};

}  // namespace usage_adapter
