#include "support/yarn_rig.h"

#include <cmath>

#include <gtest/gtest.h>

#include "base/text.h"
#include "sources/yarn/yarn_source.h"
#include "support/loopback.h"

namespace usage_adapter {
namespace {

std::string Info(const std::string& ha_state, int started_on) {
  return fmt::format(R"({{"clusterInfo": {{"haState": "{}", "startedOn": {}}}}})", ha_state,
                     started_on);
}

}  // namespace

FakeResourceManager::FakeResourceManager()
    : server_(StartServer(Replying(std::bind_front(&FakeResourceManager::Reply, this)))) {
  SetState("ACTIVE");
  Set("apps", R"({"apps": null})");
}

void FakeResourceManager::Set(const std::string& endpoint, HttpResponse reply) {
  const std::scoped_lock lock(mutex_);
  replies_[endpoint] = std::move(reply);
}

void FakeResourceManager::SetState(const std::string& ha_state, int started_on) {
  Set("info", Info(ha_state, started_on));
}

void FakeResourceManager::RestartAfter(const std::string& endpoint) {
  const std::scoped_lock lock(mutex_);
  restart_after_ = endpoint;
}

std::vector<std::string> FakeResourceManager::TakeRequests() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(requests_, {});
}

HttpResponse FakeResourceManager::Reply(const HttpRequest& request) {
  const std::scoped_lock lock(mutex_);
  std::string& seen = requests_.emplace_back("/" + Join(request.path, "/"));
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    seen += fmt::format("{}{}={}", std::exchange(separator, '&'), name, value);
  }
  for (const char* header : {"Authorization", "Cookie"}) {
    for (const std::string& value : request.HeaderValues(header)) seen += " " + value;
  }
  const std::string& endpoint = request.path.back();
  if (endpoint == restart_after_) {
    replies_["info"].body = Info("ACTIVE", 999);
    restart_after_.clear();
  }
  return replies_.contains(endpoint) ? replies_[endpoint] : HttpResponse{404, "no such page"};
}

YarnRig::YarnRig(const std::string& settings, const SourceLimits& limits) {
  ConfigSection section = ConfigSection::Parse("{" + settings + "}", "config.yaml").value();
  ConfiguredSource source = YarnType().Configure(section, limits, clock);
  EXPECT_EQ(section.Finish(), absl::OkStatus());
  source.name = "hadoop";
  poller_ = std::make_unique<Poller>(clock, std::move(source), absl::Minutes(15), metrics_);
  Poll().IgnoreError();
}

absl::Status YarnRig::Poll() {
  clock.Advance(absl::Seconds(15));
  return poller_->PollOnce();
}

absl::StatusOr<Answer> YarnRig::Ask(const std::string& metric, const std::string& selector) const {
  return AnswerRequest({"default", metric, selector}, {clock.Read(), {poller_->snapshot().Get()}},
                       {});
}

double YarnRig::Value(const std::string& metric, const std::string& selector) const {
  const std::map<std::string, double> values = Values(metric, selector);
  EXPECT_EQ(values.size(), 1) << metric << " " << selector;
  return values.size() == 1 ? values.begin()->second : NAN;
}

std::map<std::string, double> YarnRig::Values(const std::string& metric,
                                              const std::string& selector) const {
  const absl::StatusOr<Answer> answer = Ask(metric, selector);
  EXPECT_TRUE(answer.ok()) << metric << " " << selector << ": " << answer.status();
  std::map<std::string, double> values;
  for (const Item& item : answer.value_or(Answer()).items) {
    std::vector<std::string> names;
    for (const char* key : {"queue", "partition", "resource"}) {
      if (item.labels.contains(key)) names.push_back(item.labels.at(key));
    }
    values[Join(names, " ")] = item.value;
  }
  return values;
}

std::string Amount(int memory, int vcores) {
  return fmt::format(R"({{"memory": {}, "vCores": {}}})", memory, vcores);
}

std::string OldQueue(const std::string& name, int capacity, int maximum, const std::string& used,
                     const std::string& more) {
  return fmt::format(R"({{"queueName": "{}", "absoluteCapacity": {}, "absoluteMaxCapacity": {},
                         "resourcesUsed": {}{}{}}})",
                     name, capacity, maximum, used, more.empty() ? "" : ", ", more);
}

std::string CapacityScheduler(const std::vector<std::string>& queues) {
  return fmt::format(
      R"({{"scheduler": {{"schedulerInfo": {{"queueName": "root", "queues": {{"queue": [{}]}}}}}}}})",
      Join(queues));
}

std::string Nodes(int memory, int vcores) {
  return fmt::format(R"({{"nodes": {{"node": [{{"state": "RUNNING", "usedMemoryMB": 0,
      "availMemoryMB": {}, "usedVirtualCores": 0, "availableVirtualCores": {}}}]}}}})",
                     memory, vcores);
}

}  // namespace usage_adapter
