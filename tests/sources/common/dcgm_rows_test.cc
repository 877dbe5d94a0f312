#include "sources/common/dcgm_rows.h"

#include <cmath>

#include "support/matchers.h"

namespace usage_adapter {
namespace {

using enum DcgmField;

class DcgmRowsTest : public testing::Test {
 protected:
  void Add(DcgmField field, double value, SeriesLabels labels = {}) {
    labels.emplace_back("UUID", "GPU-1");
    const Point point{absl::FromUnixSeconds(1'800'000'000), value};
    ASSERT_TRUE(IsOk(rows.Add(field, labels, {&point, 1})));
  }

  static SeriesLabels OfPod(const std::string& pod) { return {{"namespace", "ml"}, {"pod", pod}}; }

  // By "POD@GPU", with a star for a pod's own share.
  std::map<std::string, double> Values(Measure measure) {
    const PerMeasure<SeriesReading> readings = DcgmRows(rows).Finish(&remembered);
    std::map<std::string, double> values;
    for (const Series& series : readings[measure].series) {
      values[series.pod.str() + (series.own_share ? "*@" : "@") + series.gpu.str()] =
          series.points.back().value;
    }
    return values;
  }

  static SeriesLabels On(const std::string& exporter, const std::string& gpu) {
    return {{"instance", exporter}, {"UUID", gpu}};
  }

  DcgmRows rows{3};
  PercentExporters remembered;
};

TEST_F(DcgmRowsTest, TheNameGivesTheScale) {
  Add(kEngineActive, 0.5);
  EXPECT_THAT(Values(Measure::kNodeDutyCycle), ElementsAre(Pair("@GPU-1", 50)));
  Add(kGpuUtil, 0.7);
  EXPECT_THAT(Values(Measure::kNodeDutyCycle), ElementsAre(Pair("@GPU-1", 0.7)));
}

TEST_F(DcgmRowsTest, SentinelsAreMissingData) {
  Add(kGpuUtil, 9223372036854775794.0, OfPod("a"));
  Add(kEngineActive, NAN, OfPod("a"));
  Add(kUsed, 2147483632, OfPod("a"));
  Add(kFree, 100, OfPod("a"));
  for (const Measure measure : kAllMeasures) EXPECT_THAT(Values(measure), IsEmpty());
}

TEST_F(DcgmRowsTest, MemoryIsAShareOfUsedFreeAndReserved) {
  Add(kUsed, 250, OfPod("a"));
  Add(kFree, 700, OfPod("a"));
  Add(kReserved, 50, OfPod("a"));
  EXPECT_THAT(Values(Measure::kMemoryUsage), ElementsAre(Pair("a@GPU-1", 25)));
}

TEST_F(DcgmRowsTest, AnInstanceIsTheDeviceAndItsWholeGpuIsNotCountedAgain) {
  Add(kEngineActive, 0.9);
  Add(kEngineActive, 0.25, {{"GPU_I_ID", "1"}, {"GPU_I_PROFILE", "3g.20gb"}});
  Add(kGpuUtil, 0, {{"GPU_I_ID", "1"}, {"GPU_I_PROFILE", "3g.20gb"}});
  EXPECT_THAT(Values(Measure::kNodeDutyCycle), ElementsAre(Pair("@GPU-1/1", 25)));
  EXPECT_EQ(std::move(rows).Finish()[Measure::kNodeDutyCycle].series[0].slices, 3);
}

TEST_F(DcgmRowsTest, PodsHaveSharesOnlyBesideTheDevicesOwnRow) {
  Add(kGpuUtil, 20, OfPod("a"));
  Add(kGpuUtil, 50, OfPod("b"));
  EXPECT_THAT(Values(Measure::kDutyCycle), ElementsAre(Pair("a@GPU-1", 20), Pair("b@GPU-1", 50)));
  Add(kGpuUtil, 70);
  EXPECT_THAT(Values(Measure::kDutyCycle), ElementsAre(Pair("a*@GPU-1", 20), Pair("b*@GPU-1", 50)));
  EXPECT_THAT(Values(Measure::kNodeDutyCycle), ElementsAre(Pair("@GPU-1", 70)));
}

TEST_F(DcgmRowsTest, AnExportedPodWinsAndTheExporterOwnsNoGpu) {
  Add(kGpuUtil, 10, {{"UUID", "GPU-0"}, {"namespace", "ops"}, {"pod", "scraped"}});
  Add(kGpuUtil, 30,
      {{"namespace", "ops"},
       {"pod", "scraped"},
       {"exported_namespace", "ml"},
       {"exported_pod", "a"}});
  EXPECT_THAT(Values(Measure::kDutyCycle), ElementsAre(Pair("a@GPU-1", 30)));
  EXPECT_THAT(Values(Measure::kNodeDutyCycle), ElementsAre(Pair("@GPU-0", 10), Pair("@GPU-1", 30)));
}

TEST_F(DcgmRowsTest, SeriesLimitJustBelowAndAbove) {
  for (const char* pod : {"a", "b", "c"}) Add(kGpuUtil, 1, OfPod(pod));
  EXPECT_TRUE(Fails(rows.Add(kGpuUtil, OfPod("d"), {}), BadRequest, "limits.series"));
}

TEST_F(DcgmRowsTest, TheNameSaysWhatAPointCovers) {
  const auto sampling = [&] {
    return DcgmRows(rows).Finish()[Measure::kDutyCycle].series.at(0).sampling;
  };
  Add(kEngineActive, 0.5, OfPod("a"));
  EXPECT_EQ(sampling(), Series::Sampling::kLateMean);
  Add(kGpuUtil, 90, OfPod("a"));
  EXPECT_EQ(sampling(), Series::Sampling::kSnapshot);
}

TEST_F(DcgmRowsTest, ExportersOfEveryVersionAndScaleAgree) {
  Add(kGpuUtil, 62, On("old", "GPU-a"));
  Add(kUtilRatio, 0.62, On("new", "GPU-b"));
  Add(kUtilRatio, 62, On("new-with-old-library", "GPU-c"));
  Add(kEngineRatio, 0.62, On("profiling", "GPU-d"));
  EXPECT_THAT(Values(Measure::kNodeDutyCycle),
              AllOf(testing::SizeIs(4), Each(Pair(testing::_, 62))));
}

TEST_F(DcgmRowsTest, OneIsReadOnTheScaleThatItsExporterHasShown) {
  Add(kUtilRatio, 1, On("percent", "GPU-a"));
  Add(kUtilRatio, 40, On("percent", "GPU-b"));
  Add(kUtilRatio, 1, On("ratio", "GPU-c"));
  EXPECT_THAT(Values(Measure::kNodeDutyCycle),
              ElementsAre(Pair("@GPU-a", 1), Pair("@GPU-b", 40), Pair("@GPU-c", 100)));

  DcgmRows later(3);
  const Point idle{absl::UnixEpoch(), 1};
  ASSERT_TRUE(IsOk(later.Add(kUtilRatio, On("percent", "GPU-a"), {&idle, 1})));
  EXPECT_THAT(std::move(later).Finish(&remembered)[Measure::kNodeDutyCycle].series.at(0).points,
              ElementsAre(idle));
}

TEST_F(DcgmRowsTest, MemoryInBytesMayPassTheSmallSentinels) {
  Add(kUsedBytes, 6 * 0x1p30, OfPod("a"));
  Add(kTotalBytes, 24 * 0x1p30, OfPod("a"));
  EXPECT_THAT(Values(Measure::kMemoryUsage), ElementsAre(Pair("a@GPU-1", 25)));
}

TEST_F(DcgmRowsTest, SharesThatAreAllZeroOnABusyGpuGiveWayToTheDevicesFigure) {
  for (const char* pod : {"a", "b"}) {
    Add(kGpuUtil, 0, OfPod(pod));
    Add(kUsed, 0, OfPod(pod));
  }
  Add(kGpuUtil, 88);
  Add(kUsed, 600);
  Add(kTotal, 1000);
  EXPECT_THAT(Values(Measure::kDutyCycle), ElementsAre(Pair("a@GPU-1", 88), Pair("b@GPU-1", 88)));
  EXPECT_THAT(Values(Measure::kMemoryUsage), ElementsAre(Pair("a@GPU-1", 60), Pair("b@GPU-1", 60)));
}

TEST_F(DcgmRowsTest, AShareOfZeroIsBelievedWhereOneOfMemoryShowsThatSharesWork) {
  Add(kGpuUtil, 0, OfPod("a"));
  Add(kUsed, 500, OfPod("a"));
  Add(kGpuUtil, 88);
  Add(kUsed, 600);
  EXPECT_THAT(Values(Measure::kDutyCycle), ElementsAre(Pair("a*@GPU-1", 0)));
}

TEST_F(DcgmRowsTest, OnlyAShareMayPassOneHundredAndIsThenCapped) {
  Add(kGpuUtil, 130, OfPod("a"));
  EXPECT_THAT(Values(Measure::kDutyCycle), IsEmpty());
  Add(kGpuUtil, 99);
  EXPECT_THAT(Values(Measure::kDutyCycle), ElementsAre(Pair("a*@GPU-1", 100)));
}

TEST_F(DcgmRowsTest, AnInstantsZeroOrHundredGivesWayToTheMeanUnlessThatIsStuck) {
  for (const auto& [gpu, instant, mean] :
       {std::tuple("GPU-a", 0, 0.55), {"GPU-b", 100, 0.3}, {"GPU-c", 100, 0}}) {
    Add(kGpuUtil, instant, On("one", gpu));
    Add(kEngineActive, mean, On("one", gpu));
  }
  EXPECT_THAT(
      Values(Measure::kNodeDutyCycle),
      ElementsAre(Pair("@GPU-a", testing::DoubleEq(55)), Pair("@GPU-b", 30), Pair("@GPU-c", 100)));
}

TEST_F(DcgmRowsTest, LabelsMatchInAnyCase) {
  Add(kGpuUtil, 20, {{"uuid", "gpu-a"}, {"hostname", "n"}, {"gpu", "0"}});
  Add(kEngineActive, 0.5, {{"uuid", "gpu-b"}, {"gpu_i_id", "1"}, {"gpu_i_profile", "2g.10gb"}});
  Add(kEngineActive, 0.25, {{"uuid", "gpu-b"}, {"gpu_i_id", "2"}, {"gpu_i_profile", "1g.5gb"}});
  EXPECT_THAT(Values(Measure::kNodeDutyCycle),
              ElementsAre(Pair("@GPU-a", 20), Pair("@GPU-b/1", 50), Pair("@GPU-b/2", 25)));
}

}  // namespace
}  // namespace usage_adapter
