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
  std::map<std::string, double> Values(Measure measure) const {
    const PerMeasure<SeriesReading> readings = DcgmRows(rows).Finish();
    std::map<std::string, double> values;
    for (const Series& series : readings[measure].series) {
      values[series.pod.str() + (series.own_share ? "*@" : "@") + series.gpu.str()] =
          series.points.back().value;
    }
    return values;
  }

  DcgmRows rows{3};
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
  Add(kGpuUtil, 100, OfPod("a"));
  EXPECT_EQ(sampling(), Series::Sampling::kSnapshot);
}

}  // namespace
}  // namespace usage_adapter
