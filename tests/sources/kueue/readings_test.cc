#include "sources/kueue/readings.h"

#include <nlohmann/json.hpp>

#include "support/matchers.h"

namespace usage_adapter {
namespace {

using nlohmann::json;

class KueueReadingsTest : public testing::Test {
 protected:
  // A null object deletes it.
  void Set(std::string_view plural, const std::string& name, const json& object) {
    const auto& kind =
        *std::ranges::find(KueueObjects::Kinds(), plural, &KueueObjects::Kind::plural);
    // Only the fields that a watch keeps.
    JsonFields keep;
    for (const std::string_view field : kind.fields) keep.Add(field);
    const JsonDocument document = JsonDocument::Parse(object.dump(), keep).value();
    (objects_.*kind.set)({plural.ends_with("rqueues") || plural == "cohorts" ? "" : "ml", name},
                         object.is_null() ? Json() : document.root());
  }

  static json Flavor(json resource, const char* name = "nvidia.com/gpu") {
    resource["name"] = name;
    return json::array({{{"name", "l4"}, {"resources", json::array({resource})}}});
  }

  static json Groups(const json& quota) { return json::array({{{"flavors", Flavor(quota)}}}); }

  // It has a LocalQueue of the same name.
  void AddQueue(const std::string& name, const std::string& cohort, const json& quota,
                int admitted = 0, int only_reserved = 0) {
    Set("clusterqueues", name,
        {{"spec", {{"cohortName", cohort}, {"resourceGroups", Groups(quota)}}},
         {"status",
          {{"flavorsUsage", Flavor({{"total", std::to_string(admitted)}})},
           {"flavorsReservation",
            Flavor({{"total", std::to_string(admitted + only_reserved)}})}}}});
    Set("localqueues", name, {{"spec", {{"clusterQueue", name}}}});
  }

  static json Container(const json& gpus, const char* kind = "requests") {
    return {{"resources", {{kind, {{"nvidia.com/gpu", gpus}}}}}};
  }

  static json Workload(const std::string& queue, int pods, const json& gpus) {
    const json pod = {{"containers", json::array({Container(gpus)})}};
    return {
        {"spec",
         {{"queueName", queue},
          {"podSets",
           json::array({{{"name", "main"}, {"count", pods}, {"template", {{"spec", pod}}}}})}}}};
  }

  static json WithPreemptions(const std::string& queue, const std::string& uid, int count) {
    json workload = Workload(queue, 1, "1");
    workload["metadata"]["uid"] = uid;
    workload["status"]["schedulingStats"]["evictions"] = {
        {{"reason", "Preempted"}, {"count", count}},
        {{"reason", "PodsReadyTimeout"}, {"count", 9}}};
    return workload;
  }

  // By queue or cohort, for the dominant resource. It is -1 where there is no value.
  std::map<std::string, double> Poll(const char* metric) {
    const QuotaTree tree = QuotaTree::Of(objects_).value();
    ChargePreemptions(objects_, tree, now_, ledger_);
    const QueueReading reading = KueueReadings(tree, ledger_).at(metric).value();
    warnings_ = reading.warnings;
    std::map<std::string, double> values;
    for (const QueueValue& value : reading.values) {
      if (value.key.resource.empty())
        values[value.key.queue.str() + value.key.cohort.str()] = value.value.value_or(-1);
    }
    return values;
  }

  KueueObjects objects_;
  PreemptionLedger ledger_;
  absl::Time now_ = absl::FromUnixSeconds(1'800'000'000);
  std::vector<std::string> warnings_;
};

TEST_F(KueueReadingsTest, AQueueThatBorrowsPassesItsGuaranteeButNotItsMost) {
  AddQueue("a", "lab", {{"nominalQuota", 4}}, 6);
  AddQueue("b", "lab", {{"nominalQuota", 6}}, 0);
  AddQueue("alone", "", {{"nominalQuota", 10}}, 5);
  EXPECT_THAT(Poll("queue_usage_of_guarantee"),
              ElementsAre(Pair("a", 150), Pair("alone", 50), Pair("b", 0), Pair("lab", 60),
                          Pair("root", 55)));
  EXPECT_THAT(Poll("queue_usage"), AllOf(Contains(Pair("a", 60)), Contains(Pair("alone", 50))));
  EXPECT_EQ(Poll("queue_usage_of_partition").at("a"), 30);
}

TEST_F(KueueReadingsTest, LimitsOnBorrowingAndLendingBoundAQueuesMost) {
  AddQueue("a", "lab", {{"nominalQuota", 4}, {"borrowingLimit", 1}}, 4);
  AddQueue("b", "lab", {{"nominalQuota", 6}, {"lendingLimit", 2}}, 5);
  AddQueue("c", "lab", {{"nominalQuota", 0}}, 3);
  EXPECT_THAT(Poll("queue_usage"),
              AllOf(Contains(Pair("a", 80)), Contains(Pair("b", 50)), Contains(Pair("c", 50))));
  EXPECT_EQ(Poll("queue_usage_of_guarantee").at("c"), -1);
}

TEST_F(KueueReadingsTest, ACohortsOwnQuotaAndItsParentsCanBeBorrowed) {
  Set("cohorts", "firm", {{"spec", {{"resourceGroups", Groups({{"nominalQuota", 100}})}}}});
  Set("cohorts", "lab",
      {{"spec",
        {{"parentName", "firm"},
         {"resourceGroups", Groups({{"nominalQuota", 2}, {"borrowingLimit", 4}})}}}});
  AddQueue("a", "lab", {{"nominalQuota", 4}}, 5);
  EXPECT_EQ(Poll("queue_usage").at("a"), 50);
}

TEST_F(KueueReadingsTest, CohortsInACircleAreToldOf) {
  Set("cohorts", "x", {{"spec", {{"parentName", "y"}}}});
  Set("cohorts", "y", {{"spec", {{"parentName", "x"}}}});
  AddQueue("a", "x", {{"nominalQuota", 4}}, 1);
  EXPECT_EQ(Poll("queue_allocated_gpus").at("root"), 1);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("its own ancestor")));
}

TEST_F(KueueReadingsTest, AReservationUsesQuotaBeforeItIsAdmitted) {
  AddQueue("a", "", {{"nominalQuota", 10}}, 2, 3);
  EXPECT_EQ(Poll("queue_usage").at("a"), 50);
  EXPECT_EQ(Poll("queue_allocated_gpus").at("a"), 2);
  EXPECT_EQ(Poll("queue_reserved_gpus").at("a"), 3);
}

TEST_F(KueueReadingsTest, OnlyWorkloadsThatCouldBeAdmittedAreDemand) {
  AddQueue("a", "", {{"nominalQuota", 1}});
  const auto condition = [](const char* type, const char* status, const char* reason = "") {
    return json{{"status",
                 {{"conditions",
                   json::array({{{"type", type}, {"status", status}, {"reason", reason}}})}}}};
  };
  const std::vector<std::pair<json, double>> changes = {
      {json::object(), 6},
      {condition("QuotaReserved", "False", "Pending"), 6},
      {condition("QuotaReserved", "False", "OnHold"), 0},
      {condition("QuotaReserved", "True"), 0},
      {condition("Finished", "True"), 0},
      {{{"spec", {{"active", false}}}}, 0},
      {{{"spec", {{"queueName", "unknown"}}}}, 0},
      {{{"metadata", {{"annotations", {{"kueue.x-k8s.io/admission-gated-by", "x"}}}}}}, 0},
      {{{"status", {{"reclaimablePods", json::array({{{"name", "main"}, {"count", 1}}})}}}}, 4},
      {{{"status",
         {{"resourceRequests", json::array({{{"resources", {{"nvidia.com/gpu", "7"}}}}})}}}},
       7}};
  for (const auto& [change, gpus] : changes) {
    json workload = Workload("a", 3, "2");
    workload.merge_patch(change);
    Set("workloads", "w", workload);
    EXPECT_EQ(Poll("queue_pending_gpus").at("root"), gpus) << change;
  }
  Set("localqueues", "a", {{"spec", {{"clusterQueue", "a"}, {"stopPolicy", "Hold"}}}});
  EXPECT_EQ(Poll("queue_pending_gpus").at("a"), 0);
}

TEST_F(KueueReadingsTest, APodAsksForTheMostThatItEverHolds) {
  AddQueue("a", "", {{"nominalQuota", 1}});
  json sidecar = Container("1", "limits");
  sidecar["restartPolicy"] = "Always";
  for (const auto& [at_start, gpus] : {std::pair(1, 3), std::pair(4, 5)}) {
    json workload = Workload("a", 1, "2");
    workload["spec"]["podSets"][0]["template"]["spec"]["initContainers"] = {sidecar,
                                                                            Container(at_start)};
    Set("workloads", "w", workload);
    EXPECT_EQ(Poll("queue_pending_gpus").at("a"), gpus);
  }
}

TEST_F(KueueReadingsTest, AnOddQuantitySpoilsNoOtherWorkloadsDemand) {
  AddQueue("a", "lab", {{"nominalQuota", 1}});
  AddQueue("b", "lab", {{"nominalQuota", 1}});
  Set("workloads", "sound", Workload("a", 2, "2"));
  for (const json& odd : {json("many"), json("-1"), json("9E"), json("1e999"), json::object()}) {
    Set("workloads", "secret", Workload("b", 1, odd));
    EXPECT_THAT(Poll("queue_pending_gpus"),
                ElementsAre(Pair("a", 4), Pair("b", 0), Pair("lab", 4), Pair("root", 4)))
        << odd;
    EXPECT_THAT(warnings_, ElementsAre(AllOf(HasSubstr("in b"), Not(HasSubstr("secret")))));
  }
}

TEST_F(KueueReadingsTest, APreemptionCountsOnceThoughItsWorkloadIsGoneByThePoll) {
  AddQueue("a", "lab", {{"nominalQuota", 1}});
  Set("workloads", "w", WithPreemptions("a", "first", 2));
  Set("workloads", "w", nullptr);
  Set("workloads", "w", WithPreemptions("a", "second", 1));
  const auto three = ElementsAre(Pair("a", 3), Pair("lab", 3), Pair("root", 3));
  EXPECT_THAT(Poll("queue_preempted_workloads"), three);
  Set("clusterqueues", "a", nullptr);
  EXPECT_THAT(Poll("queue_preempted_workloads"), three);
}

TEST_F(KueueReadingsTest, AWorkloadThatStaysForDaysIsNotCountedAgainAfterARestart) {
  AddQueue("a", "", {{"nominalQuota", 1}});
  Set("workloads", "w", WithPreemptions("a", "uid", 2));
  for (int hours = 0; hours < 72; hours += 6, now_ += absl::Hours(6)) Poll("queue_usage");
  ledger_ = PreemptionLedger::FromCheckpoint(
      JsonDocument::Parse(ledger_.Checkpoint({{"kueue", 1}}))->root());
  objects_.Clear(KueueObjects::Kinds().back());
  Set("workloads", "w", WithPreemptions("a", "uid", 3));
  EXPECT_EQ(Poll("queue_preempted_workloads").at("a"), 3);
}

}  // namespace
}  // namespace usage_adapter
