#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

TEST(SharedGpusTest, ANodesMeanWeighsInstancesByTheirSize) {
  Fleet fleet;
  fleet.Report("node-0", "GPU-1/1", 100, Measure::kNodeDutyCycle).slices = 3;
  fleet.Report("node-0", "GPU-1/2", 20, Measure::kNodeDutyCycle).slices = 1;
  fleet.Report("node-0", "GPU-1", 5, Measure::kNodeDutyCycle, "other");
  EXPECT_THAT(fleet.Percents("", "node_gpu_duty_cycle"), ElementsAre(80));
}

TEST(SharedGpusTest, ADevicesValueThatPodsRepeatCountsOnce) {
  Fleet fleet;
  fleet.AddDeployment("app", {90, 90, 90, 10});
  for (const char* pod : {"app-0", "app-1", "app-2"}) fleet.SeriesOf(pod).gpu = "GPU-shared";
  EXPECT_THAT(fleet.Percents("by=pod"), ElementsAre(90, 90, 90, 10));
  EXPECT_THAT(fleet.Percents(), ElementsAre(50));
}

TEST(SharedGpusTest, APodWithNoRowGetsTheOnlyGpuOfASharingNode) {
  Fleet fleet;
  fleet.AddDeployment("app", {std::nullopt});
  fleet.PodNamed("app-0").gpu_container = "app-server";
  fleet.Report("node-0", "GPU-1", 60, Measure::kNodeDutyCycle);
  fleet.state.SetNode("node-0", Node{});
  EXPECT_FALSE(fleet.Ask().ok());
  fleet.state.SetNode("node-0", Node{.labels = {{"nvidia.com/gpu.sharing-strategy", "mps"}}});
  EXPECT_THAT(fleet.Percents(), ElementsAre(60));
  fleet.Report("node-0", "GPU-2", 10, Measure::kNodeDutyCycle);
  EXPECT_FALSE(fleet.Ask().ok());
}

}  // namespace
}  // namespace usage_adapter
