#include "on_call/announcer.h"
#include "router/router.h"
#include "support/fake_kube_api.h"
#include "support/fleet.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

// The board, the announcer and what they say, over a fleet whose HPAs are all ours.
class OnCallTest : public testing::Test {
 protected:
  OnCallTest() {
    board.SetClientele({{kExternalMetrics}});
    fleet.AddDeployment("web", {50, 50});
    fleet.AddHpa("web", TargetType::kAverageValue, "50", "deployment=web").max_replicas = 2;
    Pass(1);
  }

  void SetDuty(double duty) {
    for (const char* pod : {"web-0", "web-1"}) fleet.SeriesOf(pod).points[0].value = duty;
  }

  // There is one pass each second.
  void Pass(int seconds) {
    for (int i = 0; i < seconds; ++i) {
      clock.Advance(absl::Seconds(1));
      fleet.now = clock.Wall();
      for (Series& series : fleet.series["gke"][Measure::kDutyCycle])
        series.points[0].time = fleet.now;
      const World world = fleet.Snapshot();
      source.Set(polled ? *world.sources[0] : Unpolled("gke", fleet.interval, absl::Minutes(5)));
      cluster.Set(*world.cluster);
      announcer.Review(*board.Refresh(router, 100), clock.Read());
    }
  }

  absl::StatusOr<Answer> Statuses(const std::string& namespace_name,
                                  const std::string& selector = "", Trace* trace = nullptr) {
    ASSIGN_OR_RETURN(const Plan plan, router.PlanFor({namespace_name, "hpa_status", selector}));
    return router.Ask(plan, trace);
  }

  Fleet fleet;
  FakeClock clock;
  bool polled = true;
  Published<SourceSnapshot> source;
  Published<ClusterView> cluster;
  StatusBoard board{clock, /*waits=*/false};
  const Router router{clock, {}, {&source}, &cluster, nullptr, &board};
  std::vector<std::string> lines;
  std::vector<TroubleReport> reports;
  Announcer announcer{{[this](LogLevel, std::string_view line) { lines.emplace_back(line); },
                       [this](TroubleReport report) { reports.push_back(std::move(report)); }}};
};

TEST_F(OnCallTest, TroubleThatLastsIsAnnouncedOnceAndSoIsItsEnd) {
  SetDuty(100);
  Pass(1);
  SetDuty(50);
  Pass(5);
  EXPECT_THAT(lines, IsEmpty());
  SetDuty(100);
  Pass(60);
  SetDuty(50);
  Pass(5);
  EXPECT_THAT(
      lines, ElementsAre(HasSubstr("HPA ml/web: gpu_duty_cycle is at-max, measured 100 against 50"),
                         HasSubstr("HPA ml/web is no longer at-max")));
  ASSERT_EQ(reports.size(), 1);
  EXPECT_EQ(reports[0].state, HpaState::kAtMax);
}

TEST_F(OnCallTest, ALongSpellIsReportedAgainBeforeItsEventExpires) {
  SetDuty(100);
  Pass(3);
  clock.Advance(absl::Minutes(25));
  Pass(2);
  ASSERT_EQ(reports.size(), 2);
  EXPECT_EQ(reports[1].spells, 0);
  EXPECT_EQ(lines.size(), 1);
}

TEST_F(OnCallTest, WaitingForTheFirstPollIsShownButNotAnnounced) {
  polled = false;
  fleet.adapter_started = fleet.now;
  Pass(10);
  EXPECT_EQ(Statuses("ml").value().items.at(0).labels.at("state"), "blind");
  EXPECT_THAT(lines, IsEmpty());
  Pass(120);
  EXPECT_THAT(lines, ElementsAre(HasSubstr("is blind")));
}

TEST_F(OnCallTest, AnOutageOfManyHpasIsSummedUpInTheLog) {
  for (int i = 0; i < 100; ++i) fleet.AddHpa(fmt::format("lost-{}", i), TargetType::kValue);
  Pass(70);
  EXPECT_EQ(reports.size(), 100);
  ASSERT_EQ(lines.size(), 61);
  EXPECT_THAT(lines.back(), HasSubstr("40 more changes"));
}

TEST_F(OnCallTest, WhileNothingHappensHpasAreJudgedOnlyAsOftenAsTheyAsk) {
  const auto is_judged_after = [&](int seconds) {
    const auto before = board.rows();
    clock.Advance(absl::Seconds(seconds));
    return board.Tend(router, 100) != before;
  };
  EXPECT_TRUE(is_judged_after(1));
  Pass(20);
  EXPECT_FALSE(is_judged_after(14));
  EXPECT_TRUE(is_judged_after(1));
  EXPECT_FALSE(is_judged_after(1));
  source.Set(*source.Get());
  EXPECT_TRUE(is_judged_after(1));
  fleet.AddDeployment("other", {50});
  cluster.Set(*fleet.Snapshot().cluster);
  EXPECT_TRUE(is_judged_after(1));
}

TEST_F(OnCallTest, AStateKeepsTheReasonThatItHadOnceItHadSettled) {
  for (const auto& [duty, needs] : {std::pair(70, "needs 3"), {100, "needs 4"}, {70, "needs 4"}}) {
    SetDuty(duty);
    Pass(duty == 100 ? 10 : 1);
    EXPECT_THAT(board.rows()->at(0).changes->back().why, HasSubstr(needs));
  }
}

TEST_F(OnCallTest, AnotherAdaptersHpasHaveNoRow) {
  board.SetClientele({{kCustomMetrics}});
  EXPECT_THAT(Statuses("ml").value().items, IsEmpty());
}

TEST_F(OnCallTest, ANamespaceSeesOnlyItsOwnRows) {
  fleet.state.SetHpa({"other", "secret"}, Hpa{.name = "secret",
                                              .target = WorkloadRef::Deployment("secret"),
                                              .metrics = {{"gpu_duty_cycle"}}});
  Pass(1);
  const auto count = [&](const std::string& name, const std::string& selector) {
    return Statuses(name, selector).value().items.size();
  };
  EXPECT_EQ(std::tuple(count("ml", ""), count("ml", "hpa=secret"), count("ml", "namespace!=x")),
            std::tuple(1, 0, 1));
  EXPECT_EQ(std::tuple(count("", ""), count("", "namespace=other"), count("", "state=ok")),
            std::tuple(2, 1, 1));
  EXPECT_TRUE(Fails(Statuses("ml", "namespace=other"), Forbidden, "only that namespace"));
  EXPECT_TRUE(Fails(Statuses("ml", "state=starving"), BadRequest, "ok, scaling, at-max"));
}

TEST_F(OnCallTest, AnExplanationHasTheArithmeticAndTheLastChanges) {
  for (int i = 0; i < 8; ++i) {
    for (const double duty : {50, 100}) {
      SetDuty(duty);
      Pass(1);
    }
  }
  Trace trace;
  EXPECT_EQ(Statuses("ml", "hpa=web", &trace).value().items.at(0).value, 4);
  const Trace::Behind& behind = trace.behind.at(0);
  ASSERT_EQ(behind.changes.size(), 10);
  EXPECT_EQ(std::tuple(behind.changes.back().state, behind.changes.back().time),
            std::tuple(HpaState::kAtMax, clock.Wall()));
  EXPECT_EQ(behind.trace->rows.size(), 2);
}

// One Event, kept as the API server would keep it.
class EventWriterTest : public testing::Test {
 protected:
  EventWriterTest() {
    api.get = [this](const std::string&) -> FakeKubeApi::Reply {
      if (stored.empty()) return NotFound("none");
      return stored;
    };
    api.post = api.patch = [this](const std::string& body) { return stored = body; };
  }

  TroubleReport Spell(int began, int clear_since) const {
    return {{"ml", "web"},
            "uid",
            "0/gpu_duty_cycle",
            HpaState::kStarved,
            "why",
            kTestStart.wall + absl::Seconds(began),
            kTestStart.wall + absl::Seconds(clear_since)};
  }

  int64_t CountAfter(const std::vector<TroubleReport>& reports) {
    for (const TroubleReport& report : reports) writer.Submit(report);
    writer.Step();
    return JsonDocument::Parse(stored).value()["count"].Integer().value_or(0);
  }

  FakeClock clock;
  FakeKubeApi api;
  std::string stored;
  EventWriter writer{clock, api};
};

TEST_F(EventWriterTest, EachSpellCountsOnceHoweverManyReplicasSeeIt) {
  EXPECT_EQ(CountAfter({Spell(10, 0)}), 1);
  EXPECT_THAT(stored, AllOf(HasSubstr(R"("reason":"Starved")"), HasSubstr(R"("uid":"uid")"),
                            HasSubstr(R"("type":"Warning")")));
  EXPECT_EQ(CountAfter({Spell(40, 0)}), 1);
  EXPECT_EQ(CountAfter({Spell(100, 60)}), 2);
  EXPECT_EQ(CountAfter({Spell(130, 90)}), 2);
  EXPECT_EQ(CountAfter({Spell(200, 150), Spell(210, 205)}), 4);
}

TEST_F(EventWriterTest, AnOutageOfManyHpasIsWrittenAtFiveASecondAndNamespacesTakeTurns) {
  api.post = [](const std::string&) { return "{}"; };
  for (int i = 0; i < 2000; ++i) {
    TroubleReport report = Spell(0, 0);
    report.hpa = {i == 1999 ? "small" : "large", fmt::format("hpa-{}", i)};
    writer.Submit(report);
  }
  for (const Instant end = clock.Now() + absl::Seconds(10); clock.Now() < end;)
    clock.Advance(writer.Step());
  EXPECT_THAT(api.calls().size() / 2, AllOf(testing::Ge(70), testing::Le(75)));
  EXPECT_EQ(api.calls().at(3), "POST /api/v1/namespaces/small/events");
}

TEST_F(EventWriterTest, AnOutageIsWaitedOutAndARefusalIsNot) {
  for (const auto& [error, tries] : {std::pair(Forbidden("no"), 1), {Unavailable("down"), 3}}) {
    const int64_t before = writer.errors();
    api.post = [error = error](const std::string&) { return error; };
    writer.Submit(Spell(0, 0));
    for (int i = 0; i < 3; ++i) writer.Step();
    EXPECT_EQ(writer.errors() - before, tries);
  }
  EXPECT_GE(writer.Step(), absl::Seconds(8));
}

TEST_F(OnCallTest, AControllerThatFailsOnGoodAnswersIsTroubleOnceItHasHadTimeToRetry) {
  const auto row = [&] { return Statuses("ml").value().items.at(0).labels; };
  fleet.AddHpa("web", TargetType::kAverageValue).controller_failure = "AmbiguousSelector: two HPAs";
  fleet.failures["gke"] = Unavailable("down");
  SetDuty(-1);
  Pass(60);
  EXPECT_EQ(row().at("state"), "blind");
  fleet.failures.clear();
  SetDuty(50);
  Pass(45);
  EXPECT_EQ(row().at("state"), "ok");
  Pass(10);
  EXPECT_EQ(row().at("state"), "refused");
  EXPECT_THAT(row().at("why"), HasSubstr("AmbiguousSelector"));
  fleet.AddHpa("web", TargetType::kAverageValue);
  Pass(1);
  EXPECT_EQ(row().at("state"), "ok");
}

}  // namespace

}  // namespace usage_adapter
