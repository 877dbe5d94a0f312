#include "model/quantity.h"
#include "support/asking.h"
#include "support/fake_clock.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

class QueueAnswerTest : public testing::Test {
 protected:
  QueueAnswerTest() { Poll(); }

  // Every queue metric gets the same values.
  void Poll(const std::string& name = "hadoop") {
    clock.Advance(absl::Seconds(15));
    SourceSnapshot& source =
        sources
            .try_emplace(name, Unpolled(name, absl::Seconds(15), absl::Minutes(1), {Scope::kQueue}))
            .first->second;
    PollResult poll;
    for (const Feed& feed : source.feeds)
      poll.readings[feed.metric] = QueueReading{written.value_or(clock.Wall()), values};
    source = source.Updated(poll, clock.Read(), absl::Minutes(15));
  }

  absl::StatusOr<Answer> Ask(const std::string& metric, const std::string& selector,
                             Trace* trace = nullptr) const {
    World world{clock.Read()};
    for (const auto& [name, source] : sources) {
      world.sources.push_back(std::make_shared<SourceSnapshot>(source));
    }
    return AnswerRequest({"any", metric, selector}, world, {}, trace);
  }

  // The values as the API writes them, or the error.
  std::string Values(const std::string& metric, const std::string& selector) const {
    const absl::StatusOr<Answer> answer = Ask(metric, selector);
    if (!answer.ok()) return answer.status().ToString();
    std::string text;
    for (const Item& item : answer->items) {
      text += (text.empty() ? "" : " ") + FormatQuantity(item.value);
    }
    return text;
  }

  FakeClock clock;
  // Set for a dump, which has a time of its own.
  std::optional<absl::Time> written;
  std::map<std::string, SourceSnapshot> sources;
  std::vector<QueueValue> values = {{{"root", "default"}, false, 60.0},
                                    {{"root", "gpu"}, false, 7.0},
                                    {{"root.a", "default"}, false, 30.0},
                                    {{"root.a.default", "default"}, true, 10.0},
                                    {{"root.a.etl", "default"}, true, 20.0},
                                    {{"root.a-b", "default"}, true, 25.0},
                                    {{"root.a-b", "gpu"}, true, 7.0},
                                    {{"root.default", "default"}, true, 5.0},
                                    {{"root.default", "gpu"}, true, NotFound("it has no share")}};
};

TEST_F(QueueAnswerTest, PercentagesTakeTheMaximumAndCountsTheSum) {
  for (const auto& [selector, percent, count] : std::vector<std::array<std::string, 3>>{
           {"", "60", "67"},
           {"partition=gpu", "7", "7"},
           {"partition!=gpu", "60", "60"},
           {"by=partition", "60 7", "60 7"},
           {"queue=etl", "20", "20"},
           {"queue=a.default", "10", "10"},
           {"queue in (a,a-b)", "30", "62"},
           {"by=queue", "25 10 20 5", "32 10 20 5"},
           {"by=queue,queue=a", "10 20", "10 20"},
           {"queue", "25", "67"},
           {"queue!=a", "25", "37"},
           {"queue,reduce=min,partition!=gpu", "5", "5"},
       }) {
    EXPECT_EQ(Values("queue_usage", selector), percent) << selector;
    EXPECT_EQ(Values("queue_pending_mb", selector), count) << selector;
  }
}

TEST_F(QueueAnswerTest, ASumNeverCountsAParentWithItsChildren) {
  EXPECT_EQ(Values("queue_pending_mb", "queue in (a,etl)"), "30");
  EXPECT_EQ(Values("queue_pending_mb", "queue in (root,etl,a-b)"), "67");
  EXPECT_TRUE(Fails(Ask("queue_usage", "reduce=sum"), BadRequest, "would add percentages"));
}

// https://github.com/MeetYouDevs/big-whale/issues/78
TEST_F(QueueAnswerTest, AShortNameMustBeUnique) {
  EXPECT_TRUE(
      Fails(Ask("queue_usage", "queue=default"), BadRequest, "root.a.default, root.default"));
  EXPECT_EQ(Values("queue_usage", "queue=root.default"), "5");
}

TEST_F(QueueAnswerTest, ErrorsSayWhatExists) {
  EXPECT_TRUE(Fails(Ask("queue_usage", "queue=tl"), NotFound, "The queues are root, root.a,"));
  EXPECT_TRUE(Fails(Ask("queue_usage", "partition=cpu"), NotFound, "They have default, gpu"));
  EXPECT_TRUE(Fails(Ask("queue_usage", "source=x"), NotFound, "are hadoop"));
  EXPECT_TRUE(
      Fails(Ask("queue_usage", "pod=x"), BadRequest, "source, queue, cohort, partition, resource"));
  EXPECT_TRUE(Fails(Ask("queue_pending_mb", "by=resource"), BadRequest, "no selector key"));
  EXPECT_TRUE(
      Fails(Ask("gpu_duty_cycle", ""), Unavailable, "no source is configured for gpu_duty_cycle"));
}

TEST_F(QueueAnswerTest, ARowWithNoValueIsAnErrorOnlyWhenNamed) {
  EXPECT_TRUE(
      Fails(Ask("queue_usage", "queue=root.default,partition=gpu"), NotFound, "it has no share"));
  Trace trace;
  EXPECT_THAT(Ask("queue_usage", "queue=root.default", &trace).value().warnings,
              ElementsAre("left out root.default in partition gpu: it has no share"));
  ASSERT_EQ(trace.queues.size(), 2);
  EXPECT_EQ(trace.queues[1].left_out, "it has no share");
}

TEST_F(QueueAnswerTest, WhereTwoSourcesMatchTheRequestMustNameOne) {
  values = {{{"root", "default"}, false, 1.0}, {{"root.only", "default"}, true, 1.0}};
  Poll("other");
  EXPECT_TRUE(Fails(Ask("queue_usage", ""), BadRequest, "source=hadoop or source=other"));
  EXPECT_EQ(Values("queue_usage", "source=other"), "1");
  EXPECT_EQ(Values("queue_usage", "queue=only"), "1");
  EXPECT_EQ(Values("queue_usage", "by=source"), "60 1");
  // A source that is out of date might have such a queue by now.
  for (int i = 0; i < 4; ++i) Poll("other");
  EXPECT_TRUE(Fails(Ask("queue_usage", "queue=only"), BadRequest, "several sources"));
}

TEST_F(QueueAnswerTest, AWindowIsAMeanAndACountKeepsItsThousandths) {
  for (const double value : {1, 1, 3}) {
    values = {{{"root", "default"}, false, value}};
    Poll();
  }
  EXPECT_EQ(Values("queue_usage", "window=45s"), "2");
  EXPECT_EQ(Values("queue_pending_mb", "window=45s"), "1666m");
  EXPECT_EQ(Values("queue_pending_mb", "window=1m"), "16250m");
  EXPECT_TRUE(Fails(Ask("queue_usage", "window=61s"), Unavailable, "samples held"));
  for (int i = 0; i < 100; ++i) Poll();
  EXPECT_EQ(Values("queue_pending_mb", "window=15m"), "3");
}

TEST_F(QueueAnswerTest, QueuesThatAreNotPathsFormNoTreeWhateverTheirDots) {
  values = {{{"root"}, false, 50.0}, {{"all.q"}, true, 10.0}, {{"all.q.big"}, true, 90.0}};
  Poll();
  EXPECT_EQ(Values("queue_usage", "queue!=all.q"), "90");
  EXPECT_EQ(Values("queue_usage", "queue!=all.q.big"), "10");
  EXPECT_EQ(Values("queue_usage", "queue=all.q,by=queue"), "10");
  EXPECT_EQ(Values("queue_usage", "queue=root,by=queue"), "10 90");
  EXPECT_EQ(Values("queue_pending_slots", "queue in (all.q,all.q.big)"), "100");
  EXPECT_TRUE(Fails(Ask("queue_usage", "queue=big"), NotFound, "no queue matches"));
}

TEST_F(QueueAnswerTest, ADumpThatIsReadAgainGoesOnAgeingWhenTheClockIsSetBack) {
  written = clock.Wall();
  for (int poll = 0; poll < 4; ++poll) Poll();
  EXPECT_EQ(Values("queue_usage", ""), "60");
  clock.StepWall(absl::Seconds(-60));
  Poll();
  EXPECT_EQ(ReasonOf(Ask("queue_usage", "").status()), Reason::kStale);
}

}  // namespace
}  // namespace usage_adapter
