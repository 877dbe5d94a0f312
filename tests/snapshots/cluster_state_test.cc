#include "snapshots/cluster_view.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

Instant Second(int second) { return Instant() + absl::Seconds(second); }

class ClusterStateTest : public testing::Test {
 protected:
  std::optional<Instant> FirstReadyAfter(const Pod& pod) {
    state.SetPod({"ml", pod.name}, pod);
    return state.View(Second(0)).Namespace("ml").FindPod(pod.name)->pod->first_ready;
  }

  ClusterState state{Second(0), absl::Minutes(5)};
};

TEST_F(ClusterStateTest, FirstReadySurvivesAFlapButNotARestartOrANewPod) {
  EXPECT_EQ(FirstReadyAfter({.name = "p", .uid_hash = 1, .first_ready = Second(1)}), Second(1));
  EXPECT_EQ(FirstReadyAfter({.name = "p", .uid_hash = 1}), Second(1));
  EXPECT_EQ(FirstReadyAfter({.name = "p", .uid_hash = 1, .first_ready = Second(2)}), Second(1));
  EXPECT_EQ(FirstReadyAfter({.name = "p", .uid_hash = 1, .restarts = 1, .first_ready = Second(3)}),
            Second(3));
  EXPECT_EQ(FirstReadyAfter({.name = "p", .uid_hash = 2, .restarts = 1}), std::nullopt);
}

TEST_F(ClusterStateTest, OverlappingSelectorsEachMatchAndTheMostSpecificComesFirst) {
  state.SetScale("ml", WorkloadRef::Deployment("all"), Scale{*Selector::Parse("app")});
  state.SetScale("ml", WorkloadRef::Deployment("canary"), Scale{*Selector::Parse("app=web,new=1")});
  state.SetPod({"ml", "a"}, Pod{.name = "a", .labels = {{"app", "web"}}});
  state.SetPod({"ml", "b"}, Pod{.name = "b", .labels = {{"app", "web"}, {"new", "1"}}});
  const ClusterView view = state.View(Second(0));
  EXPECT_EQ(view.Namespace("ml").FindWorkload(WorkloadRef::Deployment("all"))->pods.size(), 2);
  EXPECT_EQ(view.Namespace("ml").FindWorkload(WorkloadRef::Deployment("canary"))->pods.size(), 1);
  EXPECT_EQ(view.Namespace("ml").FindPod("b")->workloads.at(0)->ref.name, "canary");
}

TEST_F(ClusterStateTest, OnlyNamespacesThatChangedAreIndexedAgain) {
  state.SetPod({"a", "p"}, Pod{.name = "p"});
  state.SetPod({"b", "p"}, Pod{.name = "p"});
  const ClusterView before = state.View(Second(0));
  state.SetPod({"a", "p"}, Pod{.name = "p"});
  state.SetPod({"b", "p"}, std::nullopt);
  const ClusterView after = state.View(Second(1));
  EXPECT_EQ(&before.Namespace("a"), &after.Namespace("a"));
  EXPECT_NE(before.Namespace("b").FindPod("p"), nullptr);
  EXPECT_FALSE(after.namespaces.contains("b"));
}

TEST(ReadyHistoryTest, RemembersEachPeakUntilItEnded) {
  ReadyHistory history;
  for (const auto& [second, ready] : {std::pair(0, 10), {10, 4}, {20, 6}, {30, 2}}) {
    history.Record(ready, Second(second), absl::Minutes(5));
  }
  EXPECT_EQ(history.MostSince(Second(10)), 10);
  EXPECT_EQ(history.MostSince(Second(11)), 6);
  EXPECT_EQ(history.MostSince(Second(31)), 2);
}

TEST_F(ClusterStateTest, APodGrowsNoYoungerWhenTheClockIsSetBack) {
  FirstReadyAfter({.name = "p", .created = Second(0), .first_ready = Second(9)});
  EXPECT_EQ(FirstReadyAfter({.name = "p", .created = Second(50), .first_ready = Second(59)}),
            Second(9));
  EXPECT_EQ(state.View(Second(0)).Namespace("ml").FindPod("p")->pod->created, Second(0));
}

}  // namespace
}  // namespace usage_adapter
