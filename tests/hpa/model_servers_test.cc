#include "hpa/status.h"
#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

constexpr const char* kRequests = "inference_requests";

// The Deployment "web", whose HPA holds 10 requests a pod.
class ModelServersTest : public testing::Test {
 protected:
  void Deploy(const std::vector<std::optional<double>>& requests, const std::string& name = "web") {
    fleet.AddDeployment(name, std::vector<std::optional<double>>(requests.size()));
    for (size_t i = 0; i < requests.size(); ++i) {
      if (requests[i])
        reading.series.push_back({.namespace_name = "ml",
                                  .pod = fmt::format("{}-{}", name, i),
                                  .points = {{fleet.now, *requests[i]}}});
    }
  }

  Hpa& AddHpa(const std::string& selector = "") {
    return fleet.AddHpa("web", TargetType::kAverageValue, "10", selector, kRequests);
  }
  void TimeOut(const std::string& pod) {
    reading.pod_failures.push_back(
        {"ml", pod, Unavailable.Because(Reason::kNotAnswering)("too slow")});
  }

  std::shared_ptr<SourceSnapshot> Polled(const std::string& name, const SeriesReading& read) const {
    const SourceSnapshot source{.name = name,
                                .interval = absl::Seconds(5),
                                .max_age = absl::Seconds(20),
                                .feeds = {{kRequests}}};
    return std::make_shared<SourceSnapshot>(
        source.Updated(PollResult{.readings = {{kRequests, read}}}, MomentOf(fleet.now), {}));
  }

  World Now() {
    World world = fleet.Snapshot();
    world.sources = others;
    world.sources.push_back(Polled("models", reading));
    return world;
  }

  absl::StatusOr<Answer> Ask(const std::string& selector = "") {
    return AnswerRequest({"ml", kRequests, selector}, Now(), fleet.options, &(trace = {}));
  }

  // The count that the HPA computes.
  int64_t Count() {
    EXPECT_TRUE(IsOk(Ask()));
    return trace.hpa.value_or(Trace::Hpa()).forecast.value_or(Trace::Forecast()).computed;
  }

  std::vector<std::string> Scraped() {
    const World world = Now();
    std::vector<std::string> names;
    for (const Pod* pod : PodsAskedAbout("ml", *world.cluster->Namespace("ml").hpas().at(0),
                                         std::array<std::string_view, 1>{kRequests}, world))
      names.push_back(pod->name);
    return names;
  }

  Fleet fleet;
  SeriesReading reading{.most = 1e9};
  std::vector<std::shared_ptr<const SourceSnapshot>> others;
  Trace trace;
};

TEST_F(ModelServersTest, AFourfoldBurstIsOneDecisionEvenWhileAPodDoesNotAnswer) {
  Deploy({40, 40, 40, std::nullopt});
  AddHpa();
  TimeOut("web-3");
  EXPECT_EQ(Count(), 12);
}

TEST_F(ModelServersTest, AScrapeThatTimesOutNeverLowersTheCount) {
  Deploy({1, 1, 1, 1});
  AddHpa();
  EXPECT_EQ(Count(), 1);
  TimeOut("web-3");
  EXPECT_EQ(Count(), 4);
  reading.series.pop_back();
  fleet.PodNamed("web-3").ready = false;
  EXPECT_EQ(Count(), 4);
  reading.pod_failures[0].why = Unavailable("it answered 501");
  EXPECT_LT(Count(), 4);
  EXPECT_THAT(Ask().value().warnings, Contains("pod web-3: it answered 501"));
}

TEST_F(ModelServersTest, WithNoSampleItWaitsUnlessAPodSaysWhatIsWrong) {
  Deploy({std::nullopt});
  AddHpa();
  EXPECT_TRUE(IsWait(Ask().status()));
  TimeOut("web-0");
  EXPECT_TRUE(Fails(Ask(), Unavailable.Because(Reason::kNotAnswering), "pod web-0: too slow"));
  reading.pod_failures[0].why = Unavailable("it needs --metrics");
  EXPECT_TRUE(
      Fails(Ask(), Unavailable.Because(Reason::kSourceFailing), "pod web-0: it needs --metrics"));
}

TEST_F(ModelServersTest, ASumThatLacksAPodGoesToPeopleWithAWarningButToNoHpa) {
  Deploy({std::nullopt});
  Deploy({7, std::nullopt}, "back");
  TimeOut("back-1");
  EXPECT_THAT(Ask("deployment=back").value().warnings, ElementsAre("pod back-1: too slow"));
  EXPECT_THAT(Ask("pod=back-0").value().warnings, IsEmpty());
  AddHpa("deployment=back");
  EXPECT_TRUE(Fails(Ask("deployment=back"), Unavailable, "may be the busiest"));
}

TEST_F(ModelServersTest, APodThatTwoSourcesScrapeCountsOnce) {
  Deploy({3, 4});
  others = {Polled("again", reading)};
  EXPECT_EQ(Ask().value().items.at(0).value, 7);
}

TEST_F(ModelServersTest, AnOutsideServerIsInEveryNamespaceAndNoWorkloadsOwn) {
  Deploy({3});
  const auto local =
      Polled("local", {.series = {{.pod = "host:8000", .points = {{fleet.now, 20}}}}});
  local->is_outside = true;
  others = {local};
  EXPECT_EQ(Ask().value().items.at(0).value, 23);
  AddHpa("source=local");
  EXPECT_EQ(Ask("source=local").value().items.at(0).value, 20);
}

TEST_F(ModelServersTest, AFailingPodsSeriesOutlastsThePollAndAnUnloadedModelsDoesNot) {
  Deploy({3, 4});
  const SourceSnapshot first = *Polled("models", reading);
  reading = {.since = absl::InfiniteFuture(), .lists_every_series = true};
  TimeOut("web-1");
  const SourceSnapshot next =
      first.Updated(PollResult{.readings = {{kRequests, reading}}}, kTestStart, {});
  ASSERT_EQ(next.feeds[0].series->All().size(), 1);
  EXPECT_EQ(next.feeds[0].series->All()[0].labels->pod, "web-1");
  EXPECT_EQ(next.NewestSample(), Instant::InfinitePast());
}

TEST_F(ModelServersTest, OnlyThePodsThatAnHpaAsksAboutAreScraped) {
  Deploy({1, 1});
  Deploy({1}, "back");
  AddHpa().metrics[0].name = "gpu_duty_cycle";
  EXPECT_THAT(Scraped(), IsEmpty());
  AddHpa();
  EXPECT_THAT(Scraped(), ElementsAre("web-0", "web-1"));
  AddHpa("deployment=back");
  EXPECT_THAT(Scraped(), ElementsAre("back-0"));
  AddHpa().target.name = "missing";
  EXPECT_THAT(Scraped(), IsEmpty());

  Hpa& formula = AddHpa();
  formula.scaled_object = "web";
  formula.metrics[0].name = "composite-metric";
  fleet.state.SetScaledObject({"ml", "web"}, ScaledObject{"web", {{0, {{"metric", kRequests}}}}});
  EXPECT_THAT(Scraped(), ElementsAre("web-0", "web-1"));
}

TEST_F(ModelServersTest, PodsThatOverloadHasLongKeptUnreadyStillHoldTheirPartOfTheLoad) {
  Deploy({18, 18, 2, 2});
  AddHpa();
  for (const char* pod : {"web-0", "web-1"}) fleet.PodNamed(pod).ready = false;
  EXPECT_EQ(Count(), 4);
}

}  // namespace
}  // namespace usage_adapter
