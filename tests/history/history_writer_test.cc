#include <sstream>

#include "history/csv_files.h"
#include "history/history.h"
#include "history/recorder.h"
#include "support/fake_clock.h"
#include "support/matchers.h"
#include "support/temp_folder.h"

namespace usage_adapter {
namespace {

class HistoryWriterTest : public testing::Test {
 protected:
  PollRecord PollOf(const char* metric, double value, bool continues = true) const {
    return {.source = "yarn",
            .interval = absl::Minutes(1),
            .max_age = absl::Minutes(4),
            .samples = {{*FindMetric(metric), {{"queue", "root"}}, {clock.Wall(), value}}},
            .checkpoint = fmt::format("{}", value),
            .continues_totals = continues};
  }

  void Record(const char* metric, double value, int minutes_to_next = 1, bool continues = true) {
    ASSERT_TRUE(IsOk(writer.Append(PollOf(metric, value, continues))));
    clock.Advance(absl::Minutes(minutes_to_next));
  }

  // Of the one series, as minutes and value.
  std::vector<std::pair<Millis, double>> Held() const {
    const HistoryReader reader = HistoryReader::Open(path).value();
    std::vector<std::pair<Millis, double>> held;
    if (reader.series().empty()) return held;
    const Timeline timeline = reader.Read(reader.series().front()).value();
    for (const Span& span : timeline) held.emplace_back(span.length() / kMinuteMs, span.value);
    return held;
  }

  static std::string Exported(const std::string& file) {
    std::ostringstream out;
    EXPECT_TRUE(IsOk(WriteCsvSamples(HistoryReader::Open(file).value(), out)));
    return out.str();
  }

  const TempFolder folder;
  const std::string path = folder.Path("history.db");
  FakeClock clock;
  HistoryWriter writer = HistoryWriter::Open(path).value();
};

TEST_F(HistoryWriterTest, ASampleStandsUntilTheNextButNotThroughAnOutage) {
  Record("queue_usage", 10, 4);
  Record("queue_usage", 20, 5);
  Record("queue_usage", 30, 0);
  Record("queue_usage", 30, 90);
  Record("queue_usage", 40);
  EXPECT_THAT(Held(), ElementsAre(Pair(4, 10), Pair(1, 20), Pair(1, 30), Pair(1, 40)));
}

TEST_F(HistoryWriterTest, OnlyRisesOfTotalsThatCarryOnAreBooked) {
  Record("queue_preempted_mb", 500, 1, /*continues=*/false);
  Record("queue_preempted_mb", 503);
  Record("queue_preempted_mb", 900, 1, /*continues=*/false);
  Record("queue_preempted_mb", 901);
  EXPECT_THAT(Held(), ElementsAre(Pair(1, 0), Pair(1, 3), Pair(1, 0), Pair(1, 1)));
  EXPECT_THAT(writer.Checkpoints().value(), ElementsAre(Pair("yarn", "901")));
}

TEST_F(HistoryWriterTest, SamplesAreRolledUpAfter35DaysAndThenExpire) {
  for (int minute = 0; minute < 30; ++minute) Record("queue_usage", minute);
  const auto tidy_after = [&](int days) {
    ASSERT_TRUE(IsOk(writer.Tidy(clock.Wall() + absl::Hours(24 * days), absl::Hours(24 * 60))));
  };
  tidy_after(35);
  EXPECT_EQ(Held().size(), 30);
  tidy_after(36);
  EXPECT_THAT(Held(), ElementsAre(Pair(15, 7), Pair(15, 22)));
  tidy_after(61);
  EXPECT_THAT(HistoryReader::Open(path)->series(), IsEmpty());
}

TEST_F(HistoryWriterTest, AnExportImportsAsItWasAndAgainChangesNothing) {
  for (const int minutes : {1, 1, 30, 1, 2000, 1}) {
    Record("queue_usage_of_guarantee", 3.125 * minutes, 0);
    Record("queue_preempted_mb", static_cast<double>(absl::ToUnixSeconds(clock.Wall())), minutes);
  }
  ASSERT_TRUE(IsOk(writer.Tidy(clock.Wall() + absl::Hours(24 * 35), absl::Hours(24 * 400))));
  const std::string exported = Exported(path);
  const std::vector<HistorySeries> all = ReadCsvSamples(exported, "export.csv", {}).value();
  HistoryWriter copy = HistoryWriter::Open(folder.Path("copy.db")).value();
  EXPECT_GT(copy.Import(all, /*replace=*/false)->added, 0);
  EXPECT_EQ(copy.Import(all, /*replace=*/false)->added, 0);
  EXPECT_EQ(Exported(folder.Path("copy.db")), exported);
}

TEST_F(HistoryWriterTest, ImportedTotalsNeitherRepeatNorEraseAMeasuredRise) {
  Record("queue_preempted_mb", 0, 10);
  Record("queue_preempted_mb", 35);
  const auto import = [&](const std::string& rows, bool replace) {
    const auto all = ReadCsvSamples("time,metric,value,partition\n" + rows, "f", {});
    ASSERT_TRUE(IsOk(writer.Import(all.value(), replace)));
  };
  import("1800000120,queue_preempted_mb,0,default\n1800000180,queue_preempted_mb,30,default\n",
         false);
  import("1800000600,queue_preempted_mb,35,\n", true);
  EXPECT_THAT(Held(), ElementsAre(Pair(1, 0), Pair(1, 0), Pair(1, 30), Pair(1, 5)));
}

TEST_F(HistoryWriterTest, TheRecorderCarriesOnFromItsCheckpointOnItsOwnThread) {
  Record("queue_preempted_mb", 500);
  Recorder recorder(clock, {.path = path});
  recorder.Restore([](const std::string& source, const std::string& checkpoint) {
    return source == "yarn" && checkpoint == "500" ? absl::OkStatus() : BadRequest("not that");
  });
  recorder.Submit(PollOf("queue_preempted_mb", 507, /*continues=*/false));
  ASSERT_TRUE(Eventually([&] { return Held().size() == 2; }));
  EXPECT_EQ(Held().back().second, 7);
}

TEST(CsvImportTest, EachBadRowIsNamedByItsLine) {
  const auto read = ReadCsvSamples(
      "Title\r\nValue;TIME;Metric;Queue\r\n12,5 "
      "%;1800000000;queue_usage;a\r\n\r\n150;1800000060;queue_usage;a\r\n"
      "204.800;1800000000;queue_pending_mb;a\r\n1;1800000000;queue_usage;\r\n13;1800000000;queue_"
      "usage;a\r\n\r\n\"1;",
      "f", {});
  for (const char* problem :
       {"f:5: queue_usage is at most 100", "f:6: value: \"204.800\" is ambiguous",
        "f:7: its queue is empty", "f:8: line 3 has another value",
        "f:10: a quotation is never closed"}) {
    EXPECT_TRUE(Fails(read, BadRequest, problem));
  }
}

}  // namespace
}  // namespace usage_adapter
