#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

// What has no figure must still be named.
class AbsenceTest : public testing::Test {
 protected:
  AbsenceTest() { fleet.AddDeployment("web", {40}); }

  void AddSilent(const std::string& name, const std::string& namespace_name, bool holds_gpu) {
    fleet.AddDeployment(name, {std::nullopt}, namespace_name);
    Pod& pod = fleet.PodNamed(name + "-0", namespace_name);
    pod.phase = Pod::Phase::kRunning;
    pod.gpu_container = holds_gpu ? "server" : "";
  }

  Fleet fleet;
};

TEST_F(AbsenceTest, WorkloadsThatHoldGpusAndReportNothingAreNamed) {
  AddSilent("quiet", "ml", true);
  AddSilent("frontend", "ml", false);
  AddSilent("lost", "other", true);
  EXPECT_THAT(fleet.Ask("by=deployment").value().warnings,
              ElementsAre(testing::EndsWith("in ml/Deployment/quiet")));
  EXPECT_THAT(fleet.Ask("deployment=web,by=pod").value().warnings, IsEmpty());
  fleet.asking_namespace = "";
  EXPECT_THAT(fleet.Ask("by=deployment").value().warnings,
              ElementsAre(testing::EndsWith("in ml/Deployment/quiet, other/Deployment/lost")));
  EXPECT_TRUE(Fails(fleet.Ask("namespace=other"), NotFound, "other/Deployment/lost"));
}

TEST_F(AbsenceTest, APodWhoseSamplesHaveStoppedIsNamed) {
  AddSilent("stopped", "ml", false);
  fleet.Report("stopped-0", "GPU-stopped", 70).points[0].time -= absl::Minutes(6);
  EXPECT_THAT(fleet.Ask("by=pod").value().warnings,
              ElementsAre(HasSubstr("ml/Deployment/stopped")));
}

TEST_F(AbsenceTest, AnImpossibleValueIsLeftOutInItsOwnNamespacesExplanation) {
  fleet.Report("web-0", "GPU-odd", 2147483634);
  fleet.Report("secret-0", "GPU-secret", 2147483634).namespace_name = "other";
  Trace trace;
  EXPECT_EQ(fleet.Ask("", "gpu_duty_cycle", &trace).value().items.at(0).value, 40);
  std::erase_if(trace.rows, [](const Trace::Row& row) { return row.left_out.empty(); });
  ASSERT_EQ(trace.rows.size(), 1);
  EXPECT_EQ(std::tuple(trace.rows[0].series.gpu.str(), trace.rows[0].sample.value),
            std::tuple("GPU-odd", 2147483634));
}

TEST_F(AbsenceTest, TheExportersImpossibleValueIsKeptForExplanations) {
  DcgmRows rows(10);
  const SeriesLabels labels = {{"UUID", "GPU-odd"}, {"namespace", "ml"}, {"pod", "web-0"}};
  ASSERT_TRUE(
      IsOk(rows.Add(DcgmField::kGpuUtil, labels, std::array{Point{fleet.now, 2147483634}})));
  const SeriesReading reading = std::move(rows).Finish()[Measure::kDutyCycle];
  EXPECT_THAT(reading.series, IsEmpty());
  EXPECT_EQ(reading.impossible.at(0).points.at(0).value, 2147483634);
}

}  // namespace

}  // namespace usage_adapter
