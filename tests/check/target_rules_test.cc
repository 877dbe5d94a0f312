#include "check/diagnose.h"

namespace usage_adapter::check_test {
namespace {

TEST(TargetRulesTest, OtherSpellingsOfHalfBecome50) {
  for (const char* half : {"0.5", "500m", "50%"}) {
    for (const auto& [target, meant] :
         {std::pair(AverageValue(half), "AverageValue 50"), std::pair(Value(half), "Value 50")}) {
      SCOPED_TRACE(target);
      const Finding finding = Corrected(HpaYaml({.target = target}), "bad-target");
      EXPECT_THAT(finding.problem, HasSubstr(half));
      EXPECT_EQ(TargetOf(finding), meant);
    }
  }
}

TEST(TargetRulesTest, AnUnquotedTargetIsCorrectedToAQuotedPercentage) {
  const std::array<const char*, 3> cases[] = {
      {kDuty, "type: AverageValue, averageValue: 500m", "averageValue: \"50\""},
      {kDuty, "type: Value, value: 40%", "value: \"40\""},
      {"queue_usage_of_guarantee", "type: Value, value: 1.5", "value: \"150\""},
  };
  for (const auto& [metric, target, meant] : cases) {
    SCOPED_TRACE(target);
    EXPECT_THAT(Corrected(HpaYaml({.metric = metric, .target = target}), "bad-target").manifest,
                HasSubstr(meant));
  }
}

TEST(TargetRulesTest, APercentageMustBeWholeAndFrom1To100) {
  for (const char* amount : {"150", "101", "0", "-5", "62.5", "half"}) {
    SCOPED_TRACE(amount);
    EXPECT_EQ(Corrected(HpaYaml({.target = AverageValue(amount)}), "bad-target").severity, kError);
  }
}

TEST(TargetRulesTest, ATargetWithinToleranceOf100IsAnError) {
  for (const char* amount : {"91", "100"}) {
    SCOPED_TRACE(amount);
    const std::string text = HpaYaml({.target = AverageValue(amount)});
    const Finding finding = Corrected(text, "unreachable-target");
    EXPECT_EQ(finding.severity, kError);
    EXPECT_EQ(TargetOf(finding), "AverageValue 90");
  }
}

TEST(TargetRulesTest, ATargetOf1MayBeMeantAsTheWhole) {
  const std::string text = HpaYaml({.target = AverageValue("1")});
  EXPECT_EQ(Only(Diagnose(text), "bad-target").severity, kWarning);
}

TEST(TargetRulesTest, UtilizationIsNotForExternalMetrics) {
  for (const auto& [metric, amount] : {std::pair(kGoogleDuty, 50), std::pair(kDuty, 60)}) {
    SCOPED_TRACE(metric);
    const std::string target = fmt::format("type: Utilization, averageUtilization: {}", amount);
    const Finding finding = Corrected(HpaYaml({.metric = metric, .target = target}), "target-type");
    EXPECT_EQ(TargetOf(finding), fmt::format("AverageValue {}", amount));
    EXPECT_THAT(finding.manifest, HasSubstr(fmt::format("averageValue: \"{}\"", amount)));
  }
}

TEST(TargetRulesTest, ARequestThatIsBoundSuitsEitherType) {
  const std::pair<const char*, const char*> cases[] = {
      {kGoogleDuty, "reducer: REDUCE_MEAN"},
      {kGoogleDuty, "model: Tesla-T4"},
      {kDuty, "by: pod"},
      {kNodeDuty, ""},
      {kNodeDuty, "by: node"},
      {"queue_usage", "queue: root.b"},
      {"queue_usage_of_guarantee", "queue: root.b"}};
  for (const auto& [metric, labels] : cases) {
    for (const std::string& target : {Value("50"), AverageValue("50")}) {
      EXPECT_EQ(Ids(Diagnose(HpaYaml({metric, labels, target}))), "") << metric << " " << labels;
    }
  }
}

// The HPA would divide the share by the number of replicas.
TEST(TargetRulesTest, OnePlainPercentageUnderAverageValueIsToldToUseValue) {
  const Finding finding =
      Corrected(HpaYaml({"share_usage", "user: a"}), "mean-under-average-value");
  EXPECT_THAT(finding.fix, testing::ContainsRegex("(^|[^a-z])Value"));
  EXPECT_EQ(TargetOf(finding), "Value 50");
}

// The HPA would add the percentages up.
TEST(TargetRulesTest, SeveralPlainPercentagesUnderValueAreMadeOne) {
  const std::string text = HpaYaml({"share_usage", "by: user", Value("50")});
  EXPECT_EQ(TargetOf(Corrected(text, "items-under-value")), "Value 50");
}

}  // namespace
}  // namespace usage_adapter::check_test
