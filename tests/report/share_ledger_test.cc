#include "report/share_ledger.h"

#include <cmath>

#include "report/shares.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

constexpr double kWeekSeconds = 7 * 24 * 3600;

// With a window for each week from the epoch.
ShareLedger::Account AccountAfter(int weeks, const ShareSettings& settings, const JobUsage& job) {
  std::vector<Millis> edges;
  for (int week = 0; week <= weeks; ++week) edges.push_back(7 * kDayMs * week);
  ShareLedger ledger(settings, edges);
  ledger.Add(job);
  return ledger.TakeAccounts().begin()->second;
}

TEST(ShareLedgerTest, UsageHalvesEachHalfLifeAndNeverWithZero) {
  const JobUsage job{"alice", "NONE", 0, 0, {1000}};
  for (int weeks = 1; weeks <= 4; ++weeks) {
    EXPECT_NEAR(AccountAfter(weeks, {{{"cpu", 1}}, absl::Hours(168)}, job).Total().decayed,
                1000 / std::exp2(weeks), 1e-9);
    EXPECT_EQ(AccountAfter(weeks, {{{"cpu", 1}}}, job).Total().decayed, 1000);
  }
}

TEST(ShareLedgerTest, AJobIsSpreadOverItsRunUpToTheMoment) {
  const ShareSettings settings{
      {{"cpu", 1}, {"mem", 1}}, absl::Hours(168), {{"mem", absl::ZeroDuration()}}};
  const auto account = AccountAfter(2, settings, {"alice", "NONE", 0, 4 * kWeekSeconds, {800, 80}});
  EXPECT_NEAR(account.Total().raw, 220, 1e-9);
  EXPECT_NEAR(account.windows.at(1).decayed, 100 * 0.25 / std::log(2) + 10, 1e-9);
  EXPECT_NEAR(account.windows.at(2).decayed, 100 * 0.5 / std::log(2) + 10, 1e-9);
}

TEST(ShareNotesTest, QmonIsExplainedOnlyWhenTheWeightsDoNotSumToOne) {
  EXPECT_THAT(ShareNotes({ParseUsageWeights("cpu=1,mem=1,io=0").value()}),
              AllOf(Contains(HasSubstr("50/50/0")), Contains(HasSubstr("qmon"))));
  EXPECT_THAT(ShareNotes({ParseUsageWeights("cpu=0.7,mem=0.2,io=0.1").value()}),
              Each(Not(HasSubstr("qmon"))));
}

}  // namespace
}  // namespace usage_adapter
