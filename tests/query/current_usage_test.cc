#include "query/current_usage.h"

#include "model/recorded.h"
#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

class RecordedSamplesTest : public testing::Test {
 protected:
  RecordedSamplesTest() { fleet.AddDeployment("web", {40, std::nullopt}); }

  std::vector<UsageSample> Recorded() {
    std::vector<UsageSample> samples;
    ForEachRecordedSample(fleet.Snapshot(), fleet.options.catalogue, keys,
                          [&](UsageSample sample) { samples.push_back(std::move(sample)); });
    return samples;
  }

  std::vector<UsageSample> Silent() {
    std::vector<UsageSample> samples;
    ForEachSilentPod(fleet.Snapshot(), keys,
                     [&](UsageSample sample) { samples.push_back(std::move(sample)); });
    return samples;
  }

  Fleet fleet;
  const std::vector<std::string> keys = {"app", "team"};
};

TEST_F(RecordedSamplesTest, OnlyTheHistoryHasPodLabelsSizesAndShares) {
  Series& series = fleet.SeriesOf("web-0");
  series.gpu = "GPU-a/3";
  series.slices = 2;
  series.own_share = true;
  const ItemLabels labels = Recorded().at(0).labels;
  EXPECT_THAT(labels, testing::IsSupersetOf({Pair("label.app", "web"), Pair("gpu_slices", "2"),
                                             Pair("gpu_share", "own")}));
  EXPECT_FALSE(labels.contains("label.team"));
  EXPECT_EQ(RecordedIdentity(labels), RecordedIdentity(**FindMetric("gpu_duty_cycle"), series));
  EXPECT_THAT(CurrentUsage(fleet.Snapshot()).at(0).labels,
              Each(testing::Key(Not(testing::AnyOf("label.app", "gpu_slices", "gpu_share")))));
}

TEST_F(RecordedSamplesTest, APodIsOfItsJobOrOfTheCronJobThatMadeThat) {
  const auto workload = [&](const char* kind, const char* owner) {
    Pod& pod = fleet.PodNamed("web-0");
    pod.labels = {};
    pod.controller_kind = kind;
    pod.controller_name = owner;
    return Recorded().at(0).labels.at("workload");
  };
  EXPECT_EQ(workload("Job", "train"), "Job/train");
  EXPECT_EQ(workload("Job", "nightly-30000120"), "CronJob/nightly");
  EXPECT_EQ(workload("Job", "train-20270103"), "Job/train-20270103");
  EXPECT_EQ(workload("Job", "run-3abcdef0"), "Job/run-3abcdef0");
  EXPECT_EQ(workload("PyTorchJob", "tune-30000120"), "PyTorchJob/tune-30000120");
  EXPECT_EQ(workload("", ""), "Pod/web-0");
}

TEST_F(RecordedSamplesTest, ASilentPodCountsOnceItsFirstSampleIsOverdue) {
  for (const char* pod : {"web-0", "web-1"}) fleet.PodNamed(pod).phase = Pod::Phase::kRunning;
  fleet.PodNamed("web-0").gpus = 1;
  fleet.PodNamed("web-1").gpus = 2;
  fleet.PodNamed("web-1").gpu_container = "main";
  fleet.PodNamed("web-1").containers_started = fleet.now - absl::Seconds(30);
  EXPECT_THAT(Silent(), IsEmpty());
  fleet.PodNamed("web-1").containers_started = fleet.now - absl::Hours(1);
  const std::vector<UsageSample> silent = Silent();
  ASSERT_EQ(silent.size(), 1);
  EXPECT_EQ(silent[0].point.value, 2);
  EXPECT_THAT(silent[0].labels,
              testing::IsSupersetOf({Pair("pod", "web-1"), Pair("workload", "Deployment/web"),
                                     Pair("label.app", "web")}));
}

}  // namespace
}  // namespace usage_adapter
