// Replies that other projects published. Their licences keep them outside this repository.
#include <cmath>

#include "base/text.h"
#include "os/system.h"
#include "support/matchers.h"
#include "support/temp_folder.h"
#include "support/yarn_rig.h"

namespace usage_adapter {
namespace {

constexpr std::string_view kSamples = "../shared/samples/yarn/";

class PublishedRepliesTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!FileExists(std::string(kSamples))) GTEST_SKIP() << "there is no " << kSamples;
  }

  static std::string Sample(const std::string& name) {
    return ReadFile(std::string(kSamples) + name).value();
  }

  // Replays every file named NAME.ENDPOINT.json.
  YarnRig& Replay(const std::string& name) {
    folder.emplace();
    for (const char* endpoint : {"scheduler", "nodes", "apps", "jmx"}) {
      const std::string file = fmt::format("{}.{}.json", name, endpoint);
      if (FileExists(std::string(kSamples) + file)) {
        folder->Write(endpoint + std::string(".json"), Sample(file));
      }
    }
    return rig.emplace("replay: " + folder->Path(""));
  }

  void ExpectPercent(const std::string& metric, const std::string& selector, Json expected) const {
    if (const std::optional<double> percent = expected.Number()) {
      EXPECT_EQ(rig->Value(metric, selector), std::floor(*percent + 0.5))
          << metric << " " << selector;
    } else {
      EXPECT_TRUE(Fails(rig->Ask(metric, selector), NotFound, "")) << metric << " " << selector;
    }
  }

  void ExpectRow(Json row) const {
    const std::string partition = row["partition"].String();
    const std::string selector = fmt::format("queue={},partition={}", row["queue"].String(),
                                             partition.empty() ? "default" : partition);
    for (const auto& [metric, key] : {std::pair("queue_usage", "pct_of_max"),
                                      {"queue_usage_of_partition", "pct_of_partition"},
                                      {"queue_usage_of_guarantee", "pct_of_guarantee"}}) {
      ExpectPercent(metric, selector, row[key]["dominant"]);
      for (const auto& [ours, theirs] :
           {std::pair("memory", "memory-mb"), {"vcores", "vcores"}, {"gpu", "GPUs"}}) {
        ExpectPercent(metric, selector + ",resource=" + ours, row[key]["by_resource"][theirs]);
      }
    }
    EXPECT_EQ(rig->Value("queue_pending_mb", selector), row["pending"]["memory-mb"].Number());
    EXPECT_EQ(rig->Value("queue_pending_vcores", selector), row["pending"]["vcores"].Number());
    EXPECT_EQ(rig->Value("queue_allocated_mb", selector), row["used"]["memory-mb"].Number());
  }

  std::optional<TempFolder> folder;
  std::optional<YarnRig> rig;
};

TEST_F(PublishedRepliesTest, EveryExpectedRowMatches) {
  const JsonDocument expected = JsonDocument::Parse(Sample("expected.json")).value();
  int rows = 0;
  for (const auto& [file, figures] : expected.root().Members()) {
    if (!figures.Has("rows")) continue;
    Replay(file.substr(0, file.rfind(".scheduler.json")));
    for (const Json row : figures["rows"].Items()) {
      ExpectRow(row);
      ++rows;
    }
  }
  EXPECT_EQ(rows, 22);
}

// YARN-11414
TEST_F(PublishedRepliesTest, LabelledPartitionsAreKeptApart) {
  const YarnRig& yarn = Replay("cs-2.9.0-labels");
  EXPECT_THAT(yarn.Values("queue_usage", "by=partition"),
              ElementsAre(Pair("root default", 25), Pair("root test_vc", 4)));
  EXPECT_EQ(yarn.Value("queue_usage"), 25);
  EXPECT_EQ(yarn.Value("queue_pending_mb"), 10240);
}

TEST_F(PublishedRepliesTest, TheOthersGiveValuesOrNameTheCause) {
  EXPECT_EQ(Replay("cs-3.4plus-weight-autocreated").Value("queue_usage", "by=partition"), 0);
  EXPECT_TRUE(Fails(rig->Ask("queue_usage", "queue=autoParent2"), BadRequest, "several queues"));
  EXPECT_TRUE(
      Fails(Replay("cs-3.4plus-absolute-nonodes").Ask("queue_usage"), NotFound, "no nodes"));
  EXPECT_EQ(Replay("fair-doc").Value("queue_usage", "queue=default"), 0);
  EXPECT_TRUE(
      Fails(Replay("fifo-doc").Ask("queue_usage"), NotFound, "nodes.json: there is no such file"));
  EXPECT_TRUE(Fails(Replay("hdp-2.4").Ask("queue_preempted_mb"), NotFound, "Hadoop 2.7 or later"));
  EXPECT_EQ(Replay("2.7era-running").Value("queue_preempted_mb"), 0);
  EXPECT_EQ(Replay("2.0era").Value("queue_aggregate_containers_released"), 6);
  EXPECT_EQ(rig->Value("queue_available_mb"), 8192);
  folder->Write("scheduler.json", Sample("hdp-2.4.metrics.json"));
  EXPECT_TRUE(Fails(rig->Poll(), Unavailable, "not that of the Capacity, Fair or Fifo scheduler"));
}

}  // namespace
}  // namespace usage_adapter
