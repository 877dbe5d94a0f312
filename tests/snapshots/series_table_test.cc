#include "snapshots/series_table.h"

#include <cmath>

#include "support/fake_clock.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

constexpr absl::Duration kRetention = absl::Minutes(20);

absl::Time Minute(int minute) {
  return absl::FromUnixSeconds(1'800'000'000) + absl::Minutes(minute);
}

Series SeriesOf(const std::string& pod, std::vector<Point> points) {
  return {.namespace_name = "ml", .pod = pod, .gpu = "gpu", .points = std::move(points)};
}

std::vector<double> ValuesOf(const SeriesTable& table, const std::string& pod) {
  std::vector<double> values;
  for (const HeldSeries& series : table.OfPod("ml", pod)) {
    for (const HeldPoint& point : series.points.After(Instant::InfinitePast())) {
      values.insert(values.begin(), point.value);
    }
  }
  return values;
}

TEST(SeriesTableTest, RepeatsMergeIntoOneSeriesInTimeOrder) {
  const SeriesTable table =
      SeriesTable().Updated({.series = {SeriesOf("b", {{Minute(2), 30}, {Minute(1), 20}}),
                                        SeriesOf("a", {{Minute(2), 5}}),
                                        SeriesOf("b", {{Minute(1), 20}, {Minute(0), 10}})}},
                            MomentOf(Minute(2)), kRetention);
  EXPECT_EQ(table.InNamespace("ml").size(), 2);
  EXPECT_THAT(ValuesOf(table, "b"), ElementsAre(10, 20, 30));
  EXPECT_THAT(table.InNamespace("m"), IsEmpty());
}

TEST(SeriesTableTest, ImpossiblePointsAreDroppedAndCounted) {
  const SeriesTable table = SeriesTable().Updated(
      {.series = {SeriesOf("a", {{Minute(0), 40}, {Minute(1), 9223372036854775794.0}}),
                  SeriesOf("b", {{Minute(0), NAN}, {Minute(1), -1}, {Minute(3), 50}})}},
      MomentOf(Minute(1)), kRetention);
  EXPECT_THAT(ValuesOf(table, "a"), ElementsAre(40));
  EXPECT_THAT(table.OfPod("ml", "b"), IsEmpty());
  EXPECT_EQ(table.dropped(), 4);
}

TEST(SeriesTableTest, AReadingReplacesItsPeriodAndOlderPointsStayUntilRetention) {
  SeriesTable table = SeriesTable().Updated(
      {.series = {SeriesOf("a", {{Minute(0), 10}, {Minute(1), 20}, {Minute(2), 99}})}},
      MomentOf(Minute(2)), kRetention);
  table = table.Updated({.since = Minute(1), .series = {SeriesOf("a", {{Minute(3), 30}})}},
                        MomentOf(Minute(3)), kRetention);
  EXPECT_THAT(ValuesOf(table, "a"), ElementsAre(10, 20, 30));
  EXPECT_THAT(ValuesOf(table.Updated({.since = Minute(9)}, MomentOf(Minute(21)), kRetention), "a"),
              ElementsAre(20, 30));
  EXPECT_THAT(table.Updated({.since = Minute(9)}, MomentOf(Minute(24)), kRetention).All(),
              IsEmpty());
}

}  // namespace
}  // namespace usage_adapter
