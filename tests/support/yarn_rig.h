#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "http/server/http_server.h"
#include "sources/poller/poller.h"
#include "support/asking.h"
#include "support/fake_clock.h"

namespace usage_adapter {

// A loopback server that gives scripted replies, for what no ResourceManager here would send.
class FakeResourceManager {
 public:
  // Active, with no applications, and 404 for the rest.
  FakeResourceManager();

  // `endpoint` is the last part of the path.
  void Set(const std::string& endpoint, HttpResponse reply);
  void Set(const std::string& endpoint, std::string body) { Set(endpoint, {200, std::move(body)}); }
  void SetState(const std::string& ha_state, int started_on = 1);
  // Changes its start time as soon as it has next answered `endpoint`.
  void RestartAfter(const std::string& endpoint);

  std::string Url() const { return server_->Url(); }
  // Each as "path?query", with any credentials after a space.
  std::vector<std::string> TakeRequests();

 private:
  HttpResponse Reply(const HttpRequest& request);

  std::mutex mutex_;
  std::map<std::string, HttpResponse> replies_;
  std::string restart_after_;
  std::vector<std::string> requests_;
  std::unique_ptr<HttpServer> server_;
};

// A yarn source from its config to its answers. It has polled once.
class YarnRig {
 public:
  // `settings` are the source's, as in "replay: saved, resources: memory".
  explicit YarnRig(const std::string& settings, const SourceLimits& limits = {});

  // One interval later.
  absl::Status Poll();
  absl::StatusOr<Answer> Ask(const std::string& metric, const std::string& selector = "") const;
  // NaN, and the test fails, unless there is exactly one item.
  double Value(const std::string& metric, const std::string& selector = "") const;
  // By the values of their labels other than `source`, joined by spaces.
  std::map<std::string, double> Values(const std::string& metric,
                                       const std::string& selector) const;

  FakeClock clock;

 private:
  OwnMetrics metrics_;
  std::unique_ptr<Poller> poller_;
};

// Pieces of replies.
std::string Amount(int memory, int vcores);
// In the form of Hadoop 2.7, with `more` as further members.
std::string OldQueue(const std::string& name, int capacity, int maximum, const std::string& used,
                     const std::string& more = "");
std::string CapacityScheduler(const std::vector<std::string>& queues);
// One running node.
std::string Nodes(int memory, int vcores);

}  // namespace usage_adapter
