#include <random>
#include <set>
#include <sstream>

#include "history/recorder.h"
#include "model/recorded.h"
#include "support/csv_samples.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

constexpr absl::Duration kDay = absl::Hours(24);

class HistoryWriterTest : public testing::Test {
 protected:
  PollRecord PollOf(const Metric& metric, std::optional<double> value) const {
    PollRecord poll{.source = "yarn",
                    .interval = absl::Minutes(1),
                    .max_age = absl::Minutes(4),
                    .checkpoint = fmt::format("{}", value.value_or(0))};
    poll.Add({&metric, {{"queue", "root"}}}, clock.Wall(), value);
    return poll;
  }

  void Record(const Metric& metric, std::optional<double> value, int minutes_to_next = 1) {
    ASSERT_TRUE(IsOk(writer.Append(PollOf(metric, value))));
    clock.Advance(absl::Minutes(minutes_to_next));
  }

  Tidied Tidy(absl::Duration retention) {
    Tidied tidied;
    EXPECT_TRUE(IsOk(writer.CountUptime()));
    EXPECT_TRUE(IsOk(writer.Tidy(retention, tidied)));
    return tidied;
  }

  void Restart() { writer = HistoryWriter::Open(path, clock).value(); }

  Timeline Spans() const {
    const HistoryReader reader = HistoryReader::Open(path).value();
    Timeline spans;
    EXPECT_TRUE(IsOk(reader.ForEachSeries(nullptr, [&](const StoredSeries& series) {
      std::ranges::copy(reader.Read(series).value(), std::back_inserter(spans));
      return absl::OkStatus();
    })));
    return spans;
  }

  // As minutes and value.
  std::vector<std::pair<Millis, double>> Held() const {
    std::vector<std::pair<Millis, double>> held;
    for (const Span& span : Spans()) held.emplace_back(span.length() / kMinuteMs, span.value);
    return held;
  }

  static std::string Exported(const std::string& file) {
    std::ostringstream out;
    EXPECT_TRUE(IsOk(WriteCsvSamples(HistoryReader::Open(file).value(), {}, out)));
    return out.str();
  }

  const Metric& usage = **FindMetric("queue_usage");
  const Metric& preempted = **FindMetric("queue_preempted_mb");
  const TempFolder folder;
  const std::string path = folder.Path("history.db");
  FakeClock clock;
  HistoryWriter writer = HistoryWriter::Open(path, clock).value();
};

TEST_F(HistoryWriterTest, ASampleStandsUntilTheNextButNotThroughAnOutage) {
  Record(usage, 10, 4);
  Record(usage, 20, 5);
  Record(usage, 30, 0);
  Record(usage, 30, 90);
  Record(usage, 40);
  EXPECT_THAT(Held(), ElementsAre(Pair(4, 10), Pair(1, 20), Pair(1, 30), Pair(1, 40)));
}

TEST_F(HistoryWriterTest, ASeriesThatHasEndedIsNotCarriedOverToItsNextSample) {
  Record(kHpaState, 1, 2);
  Record(kHpaState, std::nullopt);
  Record(kHpaState, 1);
  EXPECT_THAT(Held(), ElementsAre(Pair(2, 1), Pair(1, 1)));
}

TEST_F(HistoryWriterTest, OnlyRisesOfTotalsThatCarryOnAreBooked) {
  Record(preempted, 500);
  Record(preempted, 503);
  Restart();
  Record(preempted, 900);
  Record(preempted, 901);
  EXPECT_THAT(Held(), ElementsAre(Pair(1, 0), Pair(1, 3), Pair(1, 0), Pair(1, 1)));
}

TEST_F(HistoryWriterTest, SamplesAreRolledUpAfter35DaysAndThenExpire) {
  for (int minute = 0; minute < 30; ++minute) Record(usage, minute);
  const auto tidy_after = [&](int days) {
    clock.Advance(days * kDay);
    return Tidy(60 * kDay);
  };
  tidy_after(35);
  EXPECT_EQ(Held().size(), 30);
  EXPECT_FALSE(tidy_after(1).expired);
  EXPECT_THAT(Held(), ElementsAre(Pair(15, 7), Pair(15, 22)));
  EXPECT_THAT(tidy_after(25).expired, testing::Optional(Pair(20833, 20833)));
  EXPECT_THAT(Held(), IsEmpty());
}

TEST_F(HistoryWriterTest, RollingUpLosesNoScaleEvent) {
  for (const int replicas : {2, 2, 5, 2, 2, 2}) Record(kHpaReplicas, replicas);
  clock.Advance(40 * kDay);
  Tidy(60 * kDay);
  EXPECT_THAT(Held(), ElementsAre(Pair(2, 2), Pair(1, 5), Pair(3, 2)));
}

// Each sample's value is the day on which it was really taken.
TEST_F(HistoryWriterTest, NoStepOfTheClockDeletesASampleBeforeItsTimeOrStopsTheRecording) {
  constexpr int kKept = 10;
  const std::array steps = {absl::Hours(3), 30 * kDay, 365 * kDay, 3650 * kDay};
  std::mt19937 random(20);  // NOLINT(cert-msc32-c,cert-msc51-cpp): it must repeat.
  for (int day = 0; day < 60; ++day) {
    const absl::Duration step = steps.at(random() % steps.size()) * (random() % 2 == 0 ? 1 : -1);
    clock.StepWall(step);
    if (random() % 2 == 0) Restart();
    Tidy(kKept * kDay);
    Record(usage, 99, 1);
    Tidy(kKept * kDay);
    clock.StepWall(-step);
    if (random() % 2 == 0) Restart();
    clock.Advance(absl::Minutes(10));
    Record(usage, day, 24 * 60 - 10);
    Tidy(kKept * kDay);

    std::set<double> days;
    for (const Span& span : Spans()) days.insert(span.value);
    for (int kept = std::max(0, day - kKept + 1); kept <= day; ++kept)
      ASSERT_TRUE(days.contains(kept)) << kept << " on day " << day;
    ASSERT_FALSE(days.contains(day - kKept - 3)) << "on day " << day;
  }
}

TEST_F(HistoryWriterTest, AShorterRetentionAppliesAtTheNextStart) {
  for (int day = 0; day < 20; ++day) Record(usage, day, 24 * 60);
  Tidy(400 * kDay);
  Restart();
  EXPECT_THAT(Tidy(5 * kDay).expired, testing::Optional(Pair(20833, 20847)));
  EXPECT_EQ(Held().size(), 5);
}

TEST_F(HistoryWriterTest, AnExportImportsAsItWasAndAgainChangesNothing) {
  for (const int minutes : {1, 1, 30, 1, 2000, 1}) {
    Record(**FindMetric("queue_usage_of_guarantee"), 3.125 * minutes, 0);
    Record(preempted, static_cast<double>(absl::ToUnixSeconds(clock.Wall())), minutes);
  }
  clock.Advance(35 * kDay);
  Tidy(400 * kDay);
  const std::string exported = Exported(path);
  HistoryWriter copy = HistoryWriter::Open(folder.Path("copy.db"), clock).value();
  EXPECT_GT(ImportCsv(copy, exported)->added, 0);
  EXPECT_EQ(ImportCsv(copy, exported)->added, 0);
  EXPECT_EQ(Exported(folder.Path("copy.db")), exported);
}

TEST_F(HistoryWriterTest, ImportedTotalsNeitherRepeatNorEraseAMeasuredRise) {
  Record(preempted, 0, 10);
  Record(preempted, 35);
  const std::string header = "time,metric,value,partition\n";
  ASSERT_TRUE(IsOk(ImportCsv(
      writer,
      header +
          "1800000120,queue_preempted_mb,0,default\n1800000180,queue_preempted_mb,30,default\n")));
  ASSERT_TRUE(
      IsOk(ImportCsv(writer, header + "1800000600,queue_preempted_mb,35,\n", /*replace=*/true)));
  EXPECT_THAT(Held(), ElementsAre(Pair(1, 0), Pair(1, 0), Pair(1, 30), Pair(1, 5)));
}

TEST_F(HistoryWriterTest, TheRecorderCarriesOnFromItsCheckpointOnItsOwnThread) {
  Record(preempted, 500);
  Recorder recorder(clock, {.path = path});
  recorder.Restore([](const std::string& source, const std::string& checkpoint) {
    return source == "yarn" && checkpoint == "500" ? absl::OkStatus() : BadRequest("not that");
  });
  recorder.Submit(PollOf(preempted, 507));
  ASSERT_TRUE(Eventually([&] { return Held().size() == 2; }));
  EXPECT_EQ(Held().back().second, 7);
}

TEST_F(HistoryWriterTest, PollsThatWaitForAnotherWriterAreBoundedByTheirSize) {
  Database other = Database::Open(path, Database::Access::kWrite).value();
  ASSERT_TRUE(IsOk(other.Run("BEGIN IMMEDIATE")));
  Recorder recorder(clock, {.path = path});
  for (int i = 0; i < 10; ++i) {
    PollRecord poll = PollOf(usage, 1);
    poll.checkpoint = std::string(Recorder::kMostWaitingBytes / 4, 'x');
    recorder.Submit(std::move(poll));
  }
  EXPECT_EQ(recorder.errors(), 7);
  ASSERT_TRUE(IsOk(other.Run("COMMIT")));
}

TEST_F(HistoryWriterTest, EachBadRowOfAnImportIsNamedByItsLine) {
  const auto read =
      ImportCsv(writer,
                "Title\r\nValue;TIME;Metric;Queue\r\n12 %;1800000000;queue_usage;a\r\n\r\n"
                "150;1800000060;queue_usage;a\r\n204.800;1800000000;queue_pending_mb;a\r\n"
                "1;1800000000;queue_usage;\r\n13;1800000000;queue_usage;a\r\n\r\n\"1;");
  for (const char* problem :
       {"f:5: queue_usage is at most 100", "f:6: value: \"204.800\" is ambiguous",
        "f:7: its queue is empty", "f:8: line 3 has another value",
        "f:10: a quotation is never closed"}) {
    EXPECT_TRUE(Fails(read, BadRequest, problem));
  }
}

}  // namespace
}  // namespace usage_adapter
