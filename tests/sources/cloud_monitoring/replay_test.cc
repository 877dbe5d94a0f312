#include <cmath>

#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "sources/cloud_monitoring/cloud_monitoring.h"
#include "support/asking.h"
#include "support/fake_clock.h"
#include "support/matchers.h"
#include "support/temp_folder.h"

namespace usage_adapter {
namespace {

struct Saved {
  std::string Json() const {
    const bool of_node = metric.starts_with("node");
    return fmt::format(
        R"({{"metric": {{"type": "kubernetes.io/{}", "labels": {{"accelerator_id": "{}", "model": "Tesla T4"}}}},
            "resource": {{"type": "{}", "labels": {{"project_id": "p", "location": "l", "cluster_name": "{}", {}}}}},
            "metricKind": "GAUGE",
            "points": [{{"interval": {{"endTime": "2020-01-01T00:0{}:00Z"}}, "value": {{{}}}}}]}})",
        metric, gpu, of_node ? "k8s_node" : "k8s_container", cluster,
        of_node ? R"("node_name": "n")" : R"("namespace_name": "ml", "pod_name": "web")", minute,
        value);
  }

  std::string metric = "container/accelerator/duty_cycle";
  std::string value = R"("int64Value": "34")";
  std::string gpu = "a";
  std::string cluster = "prod";
  int minute = 5;
};

std::string Reply(const std::vector<Saved>& all) {
  std::vector<std::string> texts(all.size());
  std::ranges::transform(all, texts.begin(), &Saved::Json);
  return R"({"timeSeries": [)" + Join(texts) + "]}";
}

class ReplayTest : public testing::Test {
 protected:
  absl::StatusOr<SeriesReading> Read(const std::string& text,
                                     Measure measure = Measure::kDutyCycle) {
    return ReadingOf(ReplaySource(clock, folder.Write("saved.json", text), wanted, limits).Poll({}),
                     measure);
  }

  const TempFolder folder;
  const FakeClock clock;
  ClusterIdentity wanted;
  SourceLimits limits;
};

TEST_F(ReplayTest, TheNewestPointIsNowAndTheOthersKeepTheirDistance) {
  const SeriesReading reading = Read("\xEF\xBB\xBF" +
                                     Reply({{},
                                            {.value = R"("doubleValue": 33.5)", .minute = 3},
                                            {.metric = "node/accelerator/duty_cycle"},
                                            {.metric = "container/cpu/usage"}}) +
                                     "\r\n")
                                    .value();
  ASSERT_EQ(reading.series.size(), 1);
  EXPECT_THAT(reading.series[0].points,
              ElementsAre(Point{clock.Wall(), 34}, Point{clock.Wall() - absl::Minutes(2), 33.5}));
  EXPECT_EQ(reading.series[0].node, "n");
  EXPECT_EQ(reading.series[0].model, "Tesla T4");
}

TEST_F(ReplayTest, SeveralClustersAreNeverMixed) {
  const std::string reply = Reply({{}, {.gpu = "b", .cluster = "staging"}});
  EXPECT_TRUE(Fails(Read(reply), BadRequest, "several clusters (p/l/prod and p/l/staging)"));
  wanted.cluster = "staging";
  EXPECT_THAT(Read(reply).value().series, ElementsAre(testing::Field(&Series::gpu, "b")));
  wanted.location = "elsewhere";
  EXPECT_TRUE(Fails(Read(reply), BadRequest, "none of its 2 timeSeries"));
}

TEST_F(ReplayTest, MemoryUsageNeedsABelievableTotal) {
  const auto usage = [&](const std::string& total) {
    return Read(Reply({{.metric = "container/accelerator/memory_used",
                        .value = R"("int64Value": 30)"},
                       {.metric = "container/accelerator/memory_total", .value = total}}),
                Measure::kMemoryUsage)
        .value()
        .series.at(0)
        .points.at(0)
        .value;
  };
  EXPECT_EQ(usage(R"("int64Value": 40)"), 75);
  for (const char* total : {R"("int64Value": 0)", R"("int64Value": "9223372036854775794")",
                            R"("doubleValue": "Infinity")", ""}) {
    EXPECT_TRUE(std::isnan(usage(total))) << total;
  }
}

TEST_F(ReplayTest, AValueThatIsNotANumberIsNotZero) {
  for (const char* value : {"", R"("stringValue": "34")", R"("boolValue": false)"}) {
    EXPECT_TRUE(
        std::isnan(Read(Reply({{.value = value}})).value().series.at(0).points.at(0).value));
  }
}

TEST_F(ReplayTest, AnythingButAWholeReplyNamesTheFileAndTheCause) {
  for (const auto& [text, message] :
       {std::pair<std::string, std::string>("<html>", "saved.json: not valid JSON at line 1"),
        {Reply({{}}).substr(0, 200), "cut off"},
        {"{}", "none of its 0 timeSeries"},
        {absl::StrReplaceAll(Reply({{}}), {{"endTime", "startTime"}}), "has timed GPU points"},
        {R"({"timeSeries": 5})", "not a timeSeries.list reply"},
        {Reply({{.value = R"("int64Value": "many")"}}), "not a timeSeries.list reply"},
        {R"({"error": {"message": "Quota exceeded"}})", "saved error (Quota exceeded)"},
        {R"({"nextPageToken": "x"})", "only one page"}}) {
    EXPECT_TRUE(Fails(Read(text), BadRequest, message)) << text;
  }
  EXPECT_TRUE(Fails(Read(R"({"executionErrors": [{"message": "a region is down"}]})"), Incomplete,
                    "incomplete (a region is down)"));
}

TEST_F(ReplayTest, LimitsJustBelowAndAbove) {
  const std::string reply = Reply({{}, {.minute = 4}, {.gpu = "b"}});
  const SourceLimits exact{.reply_bytes = std::ssize(reply), .series = 2, .nesting = 6};
  limits = exact;
  EXPECT_TRUE(IsOk(Read(reply)));
  for (const auto& [limit, name] : {std::pair(&SourceLimits::reply_bytes, "limits.replyBytes"),
                                    {&SourceLimits::series, "limits.series"},
                                    {&SourceLimits::nesting, "limits.nesting"}}) {
    limits = exact;
    --(limits.*limit);
    EXPECT_TRUE(Fails(Read(reply), BadRequest, name));
  }
}

TEST_F(ReplayTest, OfGkesFigureAndDcgmsTheFresherCounts) {
  const std::string reply = Reply({{.minute = 3}});
  for (const auto& [minute, expected] : {std::pair(5, 81), {1, 34}}) {
    const std::string dcgms = fmt::format(
        R"(, {{"metric": {{"type": "prometheus.googleapis.com/DCGM_FI_DEV_GPU_UTIL/gauge", "labels": {{"UUID": "a", "pod": "web"}}}},
              "resource": {{"type": "prometheus_target", "labels": {{"project_id": "p", "location": "l", "cluster": "prod", "namespace": "ml"}}}},
              "metricKind": "GAUGE",
              "points": [{{"interval": {{"endTime": "2020-01-01T00:0{}:00Z"}}, "value": {{"doubleValue": 81}}}}]}})",
        minute);
    const SeriesReading reading = Read(std::string(reply).insert(reply.size() - 2, dcgms)).value();
    ASSERT_EQ(reading.series.size(), 1);
    EXPECT_EQ(reading.series[0].points.at(0).value, expected);
  }
}

}  // namespace
}  // namespace usage_adapter
