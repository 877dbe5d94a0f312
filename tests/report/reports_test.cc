#include "report/reports.h"

#include "base/json.h"
#include "history/csv_files.h"
#include "history/history.h"
#include "support/matchers.h"
#include "support/temp_folder.h"

namespace usage_adapter {
namespace {

class ReportsTest : public testing::Test {
 protected:
  ReportsTest() {
    const auto all =
        ReadCsvSamples(R"(time,metric,value,seconds,queue,estimated,namespace,deployment,gpu
2026-10-25T00:00:00Z,queue_usage_of_guarantee,150,7200,<b>,,,,
2026-10-25T02:00:00Z,queue_usage_of_guarantee,30,21600,<b>,,,,
2026-10-25T07:00:00Z,queue_usage_of_guarantee,6,10800,<b>,true,,,
2026-10-25T00:00:00Z,queue_preempted_containers,40,3600,<b>,,,,
2026-10-25T23:00:00Z,queue_preempted_containers,43,3600,<b>,,,,
2026-10-25T00:00:00Z,gpu_duty_cycle,100,3600,,,ml,web,GPU-1
2026-10-25T00:00:00Z,gpu_duty_cycle,20,10800,,,ml,web,GPU-2
)",
                       "f", {});
    EXPECT_TRUE(
        IsOk(HistoryWriter::Open(folder.Path("db"))->Import(all.value(), /*replace=*/false)));
  }

  using Maker = absl::StatusOr<std::string> (*)(const HistoryReader&, const ReportRequest&);

  absl::StatusOr<std::string> Make(Maker maker, ReportFormat format) const {
    return maker(HistoryReader::Open(folder.Path("db")).value(),
                 {.period = Period::From(period, {}).value(), .format = format});
  }

  const TempFolder folder;
  // The first day has 25 hours, and two of them are 02:00.
  PeriodOptions period{.from = "2026-10-25", .to = "2026-10-28", .timezone = "Europe/Berlin"};
};

TEST_F(ReportsTest, MeansAreWeightedByTimeAndAMeasurementWins) {
  period.step = absl::Hours(24);
  const JsonDocument report =
      JsonDocument::Parse(Make(QueuesReport, ReportFormat::kJson).value()).value();
  const Json row = report["rows"].Items().at(0);
  EXPECT_EQ(row["mean"].Integer(), 49);  // (2 x 150 + 6 x 30 + 2 x 6) / 10
  EXPECT_EQ(row["peak_at"].String(), "2026-10-25T02:00:00+02:00");
  EXPECT_EQ(row["peak_hour"].Integer(), 2);
  EXPECT_EQ(row["by_hour"].Items().at(3).Integer(), 30);
  EXPECT_EQ(row["hours_over_100"].Number(), 2);
  EXPECT_EQ(row["coverage"].Integer(), 14);  // 10 of 73
  EXPECT_TRUE(row["estimated"].IsTrue());
  EXPECT_EQ(row["series"].Items().at(1)["time"].String(), "2026-10-26T00:00:00+01:00");
  EXPECT_FALSE(row["series"].Items().at(1)["value"].Exists());
}

TEST_F(ReportsTest, PreemptionsAreRisesAndGpuHoursAddUp) {
  EXPECT_THAT(Make(PreemptionsReport, ReportFormat::kCsv).value(),
              HasSubstr("25T00:00:00+02:00,0,,,,false\n<b>,,2026-10-26T00:00:00+01:00,3,,,,false\n<"
                        "b>,,2026-10-27T00:00:00+01:00,,"));
  EXPECT_THAT(Make(GpusReport, ReportFormat::kCsv).value(),
              HasSubstr("ml,Deployment/web,40,60,2026-10-25T02:00:00+02:00,4,2.4,4\n"));
}

TEST_F(ReportsTest, NamesStayTextAndTimeOutsideTheHistoryIsAnError) {
  for (const Maker maker : {QueuesReport, PreemptionsReport}) {
    EXPECT_THAT(Make(maker, ReportFormat::kHtml).value(),
                AllOf(HasSubstr("&lt;b&gt;"), Not(HasSubstr("<b>"))));
    EXPECT_THAT(Make(maker, ReportFormat::kTable).value(), HasSubstr("·"));
  }
  period = {.at = "2026-11-01T00:00:00Z", .timezone = "UTC"};
  EXPECT_TRUE(Fails(Make(QueuesReport, ReportFormat::kTable), NotFound,
                    "holds 2026-10-25T00:00:00Z to 2026-10-25T10:00:00Z"));
}

TEST_F(ReportsTest, QueuesAreSelectedAsInLiveAnswers) {
  std::string csv = "time,metric,value,queue\n";
  for (const char* queue : {"root", "root.a", "root.a.x", "root.b", "root.c", "root.c.x"}) {
    csv += fmt::format("2026-10-25T00:00:00Z,queue_usage,5,{}\n", queue);
  }
  ASSERT_TRUE(IsOk(
      HistoryWriter::Open(folder.Path("db"))->Import(ReadCsvSamples(csv, "f", {}).value(), false)));
  const HistoryReader history = HistoryReader::Open(folder.Path("db")).value();
  const auto selected = [&](const char* selector) {
    const auto figures =
        SelectFigures(history, {*FindMetric("queue_usage")}, *Selector::Parse(selector));
    std::string queues(MessageOf(figures.status()));
    for (const Figure& figure : figures.value_or(std::vector<Figure>()))
      queues += figure.Label("queue") + " ";
    return queues;
  };
  EXPECT_EQ(selected("queue!=a"), "root.b root.c.x ");
  EXPECT_EQ(selected("queue notin (a.x,b)"), "root.c.x ");
  EXPECT_EQ(selected("queue in (a,b)"), "root.a root.b ");
  EXPECT_THAT(selected("queue=x"), HasSubstr("several queues are named x"));
  EXPECT_THAT(selected("queue=z"), HasSubstr("nothing in the history matches queue=z"));
}

}  // namespace
}  // namespace usage_adapter
