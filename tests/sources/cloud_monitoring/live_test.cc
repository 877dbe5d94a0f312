#include <google/monitoring/v3/metric_service.grpc.pb.h>
#include <grpcpp/server_builder.h>

#include "sources/cloud_monitoring/cloud_monitoring.h"
#include "support/asking.h"
#include "support/fake_clock.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

namespace api = google::monitoring::v3;

// Every query gets two pages of `page_bytes`, unless `failures` has a word of its filter.
class FakeMonitoring final : public api::MetricService::Service {
 public:
  grpc::Status ListTimeSeries(grpc::ServerContext* /*context*/,
                              const api::ListTimeSeriesRequest* request,
                              api::ListTimeSeriesResponse* response) override {
    requests.push_back(*request);
    for (const auto& [word, code] : failures) {
      if (request->filter().find(word) != std::string::npos) return {code, "Google's reason"};
    }
    if (!request->page_token().empty() && refusals-- > 0) return {grpc::RESOURCE_EXHAUSTED, ""};
    if (request->page_token().empty()) response->set_next_page_token("2");
    api::TimeSeries& series = *response->add_time_series();
    series.mutable_metric()->set_type(std::string(page_bytes, 'x'));
    if (has_points) *series.add_points()->mutable_interval() = request->interval();
    return grpc::Status::OK;
  }

  size_t page_bytes = 10;
  bool has_points = false;
  // How often a second page is refused for quota.
  int refusals = 0;
  std::map<std::string, grpc::StatusCode> failures;
  std::vector<api::ListTimeSeriesRequest> requests;
};

class LiveSourceTest : public testing::Test {
 protected:
  LiveSourceTest() {
    int port = 0;
    server = grpc::ServerBuilder()
                 .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                 .RegisterService(&service)
                 .BuildAndStart();
    connection.endpoint = fmt::format("127.0.0.1:{}", port);
  }

  LiveSource Source() { return {std::make_shared<MonitoringService>(clock, connection), options}; }
  absl::StatusOr<PollResult> Poll() { return Source().Poll({}); }

  int64_t MinutesAsked() const {
    const api::TimeInterval& interval = service.requests.back().interval();
    return (interval.end_time().seconds() - interval.start_time().seconds()) / 60;
  }

  FakeClock clock;
  FakeMonitoring service;
  std::unique_ptr<grpc::Server> server;
  MonitoringOptions connection{.identity = {"p", "l", "c\" OR x"},
                               .metadata_host = "127.0.0.1:1",
                               .plaintext = true,
                               .timeout = absl::Seconds(20),
                               .max_reply_bytes = 1 << 20};
  LiveOptions options{.dcgm = false,
                      .timing = {.max_age = absl::Minutes(5)},
                      .limits = {.longest_window = absl::Minutes(15)}};
};

TEST_F(LiveSourceTest, EveryQueryIsPagedAndFilteredToThisCluster) {
  EXPECT_TRUE(IsOk(ReadingOf(Poll(), Measure::kMemoryUsage)));
  ASSERT_EQ(service.requests.size(), 8);
  EXPECT_EQ(service.requests[1].page_token(), "2");
  for (const api::ListTimeSeriesRequest& request : service.requests) {
    EXPECT_EQ(request.name(), "projects/p");
    EXPECT_THAT(
        request.filter(),
        testing::EndsWith(R"(resource.labels.project_id = "p" AND resource.labels.location = "l")"
                          R"( AND resource.labels.cluster_name = "c\" OR x")"));
  }
}

TEST_F(LiveSourceTest, TheFirstPollFillsTheWindowAndLaterOnesOverlapByMaxAge) {
  LiveSource source = Source();
  ASSERT_TRUE(IsOk(source.Poll({})));
  EXPECT_EQ(MinutesAsked(), 20);
  clock.Advance(absl::Minutes(1));
  EXPECT_EQ(ReadingOf(source.Poll({}), Measure::kDutyCycle)->since,
            clock.Wall() - absl::Minutes(6));
  EXPECT_EQ(MinutesAsked(), 6);
}

TEST_F(LiveSourceTest, OneFailingMetricTypeCostsOnlyItsMeasure) {
  service.failures = {{"memory_used", grpc::NOT_FOUND}};
  const absl::StatusOr<PollResult> result = Poll();
  EXPECT_TRUE(IsOk(ReadingOf(result, Measure::kDutyCycle)));
  EXPECT_TRUE(
      Fails(ReadingOf(result, Measure::kMemoryUsage), BadRequest, "NOT_FOUND (Google's reason)"));
}

TEST_F(LiveSourceTest, QuotaAndPermissionErrorsEndThePollAndSayWhatTheyAre) {
  service.failures = {{"metric", grpc::RESOURCE_EXHAUSTED}};
  EXPECT_TRUE(
      Fails(ReadingOf(Poll(), Measure::kMemoryUsage), TooManyRequests, "quota for project p"));
  service.failures = {{"metric", grpc::PERMISSION_DENIED}};
  EXPECT_TRUE(Fails(ReadingOf(Poll(), Measure::kDutyCycle), Forbidden, "roles/monitoring.viewer"));
  EXPECT_EQ(service.requests.size(), 2);
}

TEST_F(LiveSourceTest, TheReplyLimitCoversAllPagesAndIsNotAQuotaError) {
  service.page_bytes = 5'000'000;
  connection.max_reply_bytes = 10'000'100;
  EXPECT_TRUE(IsOk(ReadingOf(Poll(), Measure::kDutyCycle)));
  for (const int64_t limit : {10'000'000, 1'000}) {
    connection.max_reply_bytes = limit;
    EXPECT_TRUE(Fails(ReadingOf(Poll(), Measure::kDutyCycle), Incomplete, "limits.replyBytes"));
  }
}

TEST_F(LiveSourceTest, ManagedDcgmThatIsAbsentIsNoFailureAndThatFailsCostsOnlyItself) {
  options.dcgm = true;
  service.failures = {{"DCGM", grpc::NOT_FOUND}};
  EXPECT_TRUE(IsOk(ReadingOf(Poll(), Measure::kDutyCycle)->partial_failure));
  EXPECT_EQ(service.requests.size(), 8 + 4);

  service.failures = {{"DCGM", grpc::RESOURCE_EXHAUSTED}};
  connection.timeout = absl::Seconds(2);
  const SeriesReading reading = ReadingOf(Poll(), Measure::kDutyCycle).value();
  EXPECT_TRUE(Fails(reading.partial_failure, TooManyRequests, "managed DCGM"));
  EXPECT_EQ(reading.since, absl::InfiniteFuture());
}

TEST_F(LiveSourceTest, AnUnknownClusterIsNeverGuessed) {
  connection.identity.cluster = "";
  EXPECT_TRUE(
      Fails(ReadingOf(Poll(), Measure::kDutyCycle), Unavailable, "set the source's project"));
  EXPECT_THAT(service.requests, IsEmpty());
}

TEST_F(LiveSourceTest, AClockSetBackNeverFetchesOldSamplesAsIfTheyWereNew) {
  service.has_points = true;
  LiveSource source = Source();
  ASSERT_TRUE(IsOk(source.Poll({})));
  clock.StepWall(-absl::Hours(1));
  for (int hours = 0; hours < 3; ++hours) {
    EXPECT_TRUE(Fails(source.Poll({}), Unavailable, "clock has been set back"));
    clock.Advance(absl::Hours(1));
  }
  clock.StepWall(absl::Hours(1));
  EXPECT_TRUE(IsOk(source.Poll({})));
}

TEST_F(LiveSourceTest, AClockThatWasAheadAndFoundNothingMayBePutRight) {
  LiveSource source = Source();
  ASSERT_TRUE(IsOk(source.Poll({})));
  clock.StepWall(-absl::Hours(1));
  EXPECT_TRUE(IsOk(source.Poll({})));
}

TEST_F(LiveSourceTest, GpusAreNotAskedForUnlessWanted) {
  EXPECT_THAT(Source().Poll({.wanted = std::set<std::string_view>{"custom_depth"}})->readings,
              IsEmpty());
  EXPECT_THAT(service.requests, IsEmpty());
}

TEST_F(LiveSourceTest, APageThatIsRefusedForQuotaIsAskedForAgain) {
  service.refusals = 1;
  EXPECT_TRUE(IsOk(ReadingOf(Poll(), Measure::kNodeDutyCycle)));
  EXPECT_EQ(service.requests.at(2).page_token(), "2");
  EXPECT_EQ(service.requests.size(), 8 + 1);
}

TEST_F(LiveSourceTest, MemoryIsNotPaidForWhileOnlyTheDutyCycleIsWanted) {
  options.dcgm = true;
  ASSERT_TRUE(
      IsOk(ReadingOf(Source().Poll({.wanted = std::set<std::string_view>{"gpu_duty_cycle"}}))));
  for (const api::ListTimeSeriesRequest& request : service.requests)
    EXPECT_THAT(request.filter(), AllOf(Not(HasSubstr("memory")), Not(HasSubstr("_FB_"))));
}

}  // namespace
}  // namespace usage_adapter
