#include "app/journal.h"

#include "base/text.h"
#include "support/fake_clock.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

class JournalTest : public testing::Test {
 protected:
  void Enter(HpaState state, const std::string& why) {
    rows[0].status.state = state;
    rows[0].status.why = why;
    rows[0].changes = std::make_shared<std::vector<StateChange>>(1, StateChange{{}, state, why});
  }

  // Each is a metric, any state and reason, and the value.
  TextRow After(int seconds) {
    now = now + absl::Seconds(seconds);
    TextRow written;
    for (const PollRecord::Sample& sample : journal.Review(rows, {now}).samples) {
      const ItemLabels labels = DecodeLabels(sample.labels).value();
      written.push_back(fmt::format("{} {}{} {}", sample.metric->name, LabelIn(labels, "hpa_state"),
                                    LabelIn(labels, "hpa_why"),
                                    sample.value ? fmt::format("{}", *sample.value) : "ends"));
    }
    return written;
  }

  Journal journal{{}};
  Moment now = kTestStart;
  StatusBoard::Rows rows = {{.status = {.namespace_name = "ml",
                                        .hpa = std::make_shared<Hpa>(Hpa{"web"}),
                                        .metric = "gpu_duty_cycle",
                                        .replicas = 4}}};
};

TEST_F(JournalTest, AChangeIsWrittenAtOnceAndTheRestEachInterval) {
  EXPECT_THAT(After(0), ElementsAre("hpa_replicas  4", "hpa_state ok 1"));
  EXPECT_THAT(After(1), IsEmpty());
  rows[0].status.replicas = 6;
  EXPECT_THAT(After(1), ElementsAre("hpa_replicas  6"));
  EXPECT_THAT(After(13), ElementsAre("hpa_replicas  6", "hpa_state ok 1"));
  rows.clear();
  EXPECT_THAT(After(1), testing::UnorderedElementsAre("hpa_replicas  ends", "hpa_state ok ends"));
}

TEST_F(JournalTest, ASpellKeepsTheReasonWithWhichItBegan) {
  After(0);
  Enter(HpaState::kBlind, " for 5s");
  EXPECT_THAT(After(1), ElementsAre("hpa_state blind for 5s 1", "hpa_state ok ends"));
  rows[0].status.why = " for 6s";
  EXPECT_THAT(After(1), IsEmpty());
}

TEST_F(JournalTest, WaitingForTheFirstDataIsNoTrouble) {
  Enter(HpaState::kBlind, "");
  rows[0].awaits_data = true;
  EXPECT_THAT(After(0), ElementsAre("hpa_replicas  4"));
}

}  // namespace
}  // namespace usage_adapter
