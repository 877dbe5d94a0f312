#include "sources/gridengine/decoders.h"

#include "report/accounting.h"
#include "support/matchers.h"
#include "support/temp_folder.h"

namespace usage_adapter {
namespace {

using testing::DoubleNear;

// By queue, or by user and project. -1 where there is no value.
std::map<std::string, double> GridValues(const QueueReading& reading) {
  std::map<std::string, double> values;
  for (const QueueValue& value : reading.values) {
    values[fmt::format("{}{}/{}", value.key.queue, value.key.user, value.key.project)] =
        value.value.value_or(-1);
  }
  return values;
}

std::map<std::string, double> GridValues(const absl::StatusOr<QueueReadings>& readings,
                                         const char* metric) {
  return GridValues(readings.value().at(metric).value());
}

constexpr std::string_view kTree = R"(node_name,user_name,project_name,total%,actual_share,

/,,,1.0,1.0,
/ann,ann,,0.5,0.1,
/p,,p,0.5,0.9,
/p/default,,p,0.5,0.9,
/p/default/ann,ann,p,0.25,0.6,
/p/default/bob,bob,p,0.25,0.3,
)";

TEST(GridEngineDecodersTest, AUsersRowsAddUpAndAProjectCountsOnce) {
  EXPECT_THAT(GridValues(DecodeShares(kTree), "share_usage"),
              AllOf(Contains(Pair("ann/", DoubleNear(70, 1e-9))),
                    Contains(Pair("/p", DoubleNear(90, 1e-9))), Contains(Pair("ann/NONE", 10))));
  EXPECT_THAT(GridValues(DecodeShares(kTree), "share_usage_of_entitlement"),
              Contains(Pair("bob/", 120)));
  for (const char* first_lost : {"/ann", "/p,", "/p/default/ann", "/p/default/bob"}) {
    EXPECT_TRUE(
        Fails(DecodeShares(kTree.substr(0, kTree.find(first_lost))), Unavailable, "cut off"))
        << first_lost;
  }
}

TEST(GridEngineDecodersTest, OnlyUsableSlotsAndRunnableJobsCount) {
  const auto queue = [](const char* name, int used, int available) {
    return fmt::format(
        "<cluster_queue_summary><name>{}</name><used>{}</used><available>{}</available></"
        "cluster_queue_summary>",
        name, used, available);
  };
  EXPECT_THAT(
      GridValues(SlotUsage(DecodeQueueSummary("<job_info>" + queue("a", 1, 4) + queue("b", 3, -1) +
                                              queue("c", 0, 0) + "</job_info>")
                               .value(),
                           {}, {})),
      ElementsAre(Pair("a/", 20), Pair("b/", 100), Pair("c/", -1), Pair("root/", 50)));
  std::string jobs;
  for (const char* state : {"qw", "hqw", "Eqw", "Rq"}) {
    jobs += fmt::format(
        "<job_list><state>{}</state><slots>2</slots><tasks>1,3,10-20:2</tasks></job_list>", state);
  }
  EXPECT_THAT(
      GridValues(PendingSlots(
          DecodeJobs("<job_info><job_info>" + jobs + "</job_info></job_info>").value(), {}, {})),
      ElementsAre(Pair("root/", 32)));
}

TEST(GridEngineDecodersTest, AHostsFreeSlotsCountOnceInTheCell) {
  const JobList jobs{
      .instances = {{"a", "one.lab", {1, 3}}, {"b", "one.lab", {1, 3}}, {"a", "two", {2, 2}}},
      .shared = SharedSlots()};
  EXPECT_THAT(GridValues(SlotUsage({}, jobs, {.by_host = {{"one", 4}}})),
              ElementsAre(Pair("a/", 37.5), Pair("b/", 25), Pair("root/", 40)));
  EXPECT_THAT(GridValues(SlotUsage({}, jobs, {.of_cell = 1})),
              ElementsAre(Pair("a/", 75), Pair("b/", 50), Pair("root/", 80)));
}

TEST(GridEngineDecodersTest, AnArrayWaitsOnlyForTheTasksThatItMayRun) {
  const JobList jobs{.waiting = {{"7", 2, 10}, {"7", 90, 10}, {"8", 90, 1}},
                     .running_tasks = {{"7", {"1", "2"}}}};
  const auto limits = DecodeTaskLimits(
      "<JB_job_number>8</JB_job_number><bad & XML><JB_job_number>7</JB_job_number>"
      "<JB_ja_task_concurrency>5</JB_ja_task_concurrency></detailed_job_info>\n");
  EXPECT_EQ(GridValues(PendingSlots(jobs, limits.value(), {})).at("root/"), 30 + 90);
  EXPECT_EQ(GridValues(PendingSlots(jobs, *limits, {.most_tasks = 4})).at("root/"), 20 + 4);
}

TEST(GridEngineDecodersTest, SettingsMayBeWrapped) {
  const auto settings = DecodeShareSettings(
      "halftime 72\r\nusage_weight_list cpu=1, \\\r\n  mem=3\r\nhalflife_decay_list mem=2:io=0\r\n",
      {});
  ASSERT_TRUE(IsOk(settings));
  EXPECT_THAT(settings->weights, ElementsAre(Pair("cpu", 1), Pair("mem", 3)));
  EXPECT_EQ(settings->HalfLifeOf("cpu"), absl::Hours(72));
  EXPECT_EQ(settings->HalfLifeOf("mem"), absl::Minutes(2));
}

TEST(GridEngineDecodersTest, AccountingFlavoursMixAndBadLinesAreCounted) {
  const auto line = [](const char* job, const char* start, const char* end, const char* task) {
    std::string text = fmt::format("q:h:g:ann:name:{}:sge:0:1:{}:{}", job, start, end);
    for (int field = 11; field < 31; ++field) text += ":0";
    return text + fmt::format(":p:d:mpi:3:0:1.5:2:0.25:-l tag=a:b:0.000000:{}:0.0\r\n", task);
  };
  const TempFolder folder;
  const std::string path = folder.Write(
      "accounting",
      "# comment\n" + line("1", "1800000000", "1800000010", "NONE") +
          line("1", "1800000000000", "1800000010000", "1.node") +
          line("shifted", "1", "2", "NONE") + std::string(3'000'000, ':') + "\n" +
          R"({"owner":"ann","start_time":1800000000000000,"end_time":1800000010000000,"slots":1,"usage":{"eusage":{"cpu":4}}})");
  std::vector<UsageAmounts> amounts;
  const auto counts =
      ReadAccounting({path, path}, CpuCharge::kAsRecorded, [&](const JobUsage& job) {
        EXPECT_EQ(job.end, 1'800'000'010);
        amounts.push_back(job.amounts);
      });
  EXPECT_THAT(amounts, ElementsAre(UsageAmounts{1.5, 2, 0.25, 30}, UsageAmounts{1.5, 2, 0.25, 0},
                                   UsageAmounts{4, 0, 0, 10}));
  EXPECT_EQ(counts.value().skipped_lines, 2);
  EXPECT_EQ(counts->first_skipped, path + ":4");
}

}  // namespace
}  // namespace usage_adapter
