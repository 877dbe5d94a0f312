#include "report/reports.h"

#include <sstream>

#include "base/json.h"
#include "report/figures.h"
#include "support/csv_samples.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

class ReportsTest : public testing::Test {
 protected:
  ReportsTest() {
    EXPECT_TRUE(IsOk(ImportCsv(folder.Path("db"),
                               R"(time,metric,value,seconds,queue,estimated,namespace,deployment,gpu
2026-10-25T00:00:00Z,queue_usage_of_guarantee,150,7200,<b>,,,,
2026-10-25T02:00:00Z,queue_usage_of_guarantee,30,21600,<b>,,,,
2026-10-25T07:00:00Z,queue_usage_of_guarantee,6,10800,<b>,true,,,
2026-10-25T00:00:00Z,queue_preempted_containers,40,3600,<b>,,,,
2026-10-25T23:00:00Z,queue_preempted_containers,43,3600,<b>,,,,
2026-10-25T00:00:00Z,gpu_duty_cycle,100,3600,,,ml,web,GPU-1
2026-10-25T00:00:00Z,gpu_duty_cycle,20,10800,,,ml,web,GPU-2
)")));
  }

  using Maker = absl::Status (*)(const HistoryReader&, const ReportRequest&, std::ostream&);

  absl::StatusOr<std::string> Make(Maker maker, ReportFormat format) const {
    std::ostringstream out;
    RETURN_IF_ERROR(maker(HistoryReader::Open(folder.Path("db")).value(),
                          {.period = Period::From(period, {}).value(), .format = format}, out));
    return out.str();
  }

  const TempFolder folder;
  // The first day has 25 hours, and two of them are 02:00.
  PeriodOptions period{.from = "2026-10-25", .to = "2026-10-28", .timezone = "Europe/Berlin"};
};

TEST_F(ReportsTest, MeansAreWeightedByTimeAndAMeasurementWins) {
  period.step = absl::Hours(24);
  const JsonDocument report =
      JsonDocument::Parse(Make(WriteQueuesReport, ReportFormat::kJson).value()).value();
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
  EXPECT_THAT(Make(WritePreemptionsReport, ReportFormat::kCsv).value(),
              HasSubstr("25T00:00:00+02:00,0,,,,false,,\n<b>,,2026-10-26T00:00:00+01:00,3,,,,false,"
                        ",\n<b>,,2026-10-27T00:00:00+01:00,,"));
  EXPECT_THAT(Make(WriteGpusReport, ReportFormat::kCsv).value(),
              HasSubstr("ml,Deployment/web,40,60,2026-10-25T02:00:00+02:00,4,2.4,4,0\n"));
}

TEST_F(ReportsTest, NamesStayTextAndTimeOutsideTheHistoryIsAnError) {
  for (const Maker maker : {WriteQueuesReport, WritePreemptionsReport}) {
    EXPECT_THAT(Make(maker, ReportFormat::kHtml).value(),
                AllOf(HasSubstr("&lt;b&gt;"), Not(HasSubstr("<b>"))));
    EXPECT_THAT(Make(maker, ReportFormat::kTable).value(), HasSubstr("·"));
  }
  period = {.at = "2026-11-01T00:00:00Z", .timezone = "UTC"};
  EXPECT_TRUE(Fails(Make(WriteQueuesReport, ReportFormat::kTable), NotFound,
                    "holds 2026-10-25T00:00:00Z to 2026-10-25T10:00:00Z"));
}

TEST_F(ReportsTest, QueuesAreSelectedAsInLiveAnswers) {
  std::string csv = "time,metric,value,queue\n";
  for (const char* queue : {"root", "root.a", "root.a.x", "root.b", "root.c", "root.c.x"}) {
    csv += fmt::format("2026-10-25T00:00:00Z,queue_usage,5,{}\n", queue);
  }
  ASSERT_TRUE(IsOk(ImportCsv(folder.Path("db"), csv)));
  const HistoryReader history = HistoryReader::Open(folder.Path("db")).value();
  const auto selected = [&](const char* selector) {
    const auto figures = SelectFigures(history, std::array{*FindMetric("queue_usage")},
                                       *Selector::Parse(selector), /*leaves=*/false);
    std::string queues(MessageOf(figures.status()));
    for (const Figure& figure : figures.value_or(std::vector<Figure>()))
      queues += figure.Label("queue") + " ";
    return queues;
  };
  EXPECT_EQ(selected("queue!=a"), "root.b root.c.x ");
  EXPECT_EQ(selected("queue notin (a.x,b)"), "root.c.x ");
  EXPECT_EQ(selected("queue in (a,b)"), "root.a root.b ");
  EXPECT_EQ(selected("queue=a,by=queue"), "root.a.x ");
  EXPECT_THAT(selected("queue=x"), HasSubstr("several queues are named x"));
  EXPECT_THAT(selected("queue=z"), HasSubstr("nothing in the history matches queue=z"));
}

TEST(GpuPricesTest, APriceIsForTheModelsThatHaveItsWordsAndTheLongestWins) {
  const GpuPrices prices =
      GpuPrices::Parse(TextRow{"a100=3", "A100 SXM4 80GB=4", "A10=1", "nvidia-l4=0.7"}).value();
  EXPECT_EQ(prices.For("NVIDIA A100-PCIE-40GB")->amount, 3);
  EXPECT_EQ(prices.For("NVIDIA A100-SXM4-80GB")->amount, 4);
  EXPECT_EQ(prices.For("NVIDIA L4")->amount, 0.7);
  EXPECT_EQ(prices.For("NVIDIA L40S"), nullptr);
  EXPECT_EQ(prices.For(""), nullptr);
  EXPECT_EQ(GpuPrices::Parse(TextRow{"2", "T4=1"})->For("")->amount, 2);
  for (const char* bad : {"", "$2", "-1", "=2", "A100", "A100=nan"})
    EXPECT_TRUE(Fails(GpuPrices::Parse(TextRow{bad}), BadRequest, "expected the price")) << bad;
  EXPECT_TRUE(Fails(GpuPrices::Parse(TextRow{"T4=1", "t4=2"}), BadRequest, "two prices for t4"));
}

}  // namespace
}  // namespace usage_adapter
