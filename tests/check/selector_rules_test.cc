#include "check/diagnose.h"

namespace usage_adapter::check_test {
namespace {

TEST(SelectorRulesTest, AValueThatTheControllerRefusesIsNamed) {
  const std::string values[] = {"a/b", std::string(64, 'x'), "a b", "a:b", "a*", "ends-"};
  for (const std::string& value : values) {
    SCOPED_TRACE(value);
    const std::string text = HpaYaml({.labels = "label.team: \"" + value + "\""});
    EXPECT_THAT(Only(Diagnose(text), "refused-selector").problem, HasSubstr(value.substr(0, 40)));
  }
}

TEST(SelectorRulesTest, ALabelIsCorrectedWhereItsMeaningIsPlain) {
  struct Case {
    HpaParts parts;
    const char* id;
    std::string key;
    // As it must be printed, since other readers of YAML go by the quotes.
    std::string value;
  };
  const std::string value_50 = "type: Value, value: 50";
  const Case cases[] = {
      {{kGoogleDuty, "label.version: 1.10"}, "refused-selector", "label.version", "\"1.10\""},
      {{kGoogleDuty, "label.version: yes"}, "refused-selector", "label.version", "\"yes\""},
      {{kGoogleDuty, "model: Tesla T4/PCIe"}, "refused-selector", "model", "Tesla-T4-PCIe"},
      {{kDuty, "label.v: 1.10", value_50}, "refused-selector", "label.v", "\"1.10\""},
      {{kDuty, "model: Tesla T4", value_50}, "refused-selector", "model", "Tesla-T4"},
      {{kDuty, "app: web", value_50}, "bad-selector", "label.app", "web"},
  };
  for (const auto& [parts, id, key, value] : cases) {
    SCOPED_TRACE(parts.labels);
    const Finding finding = Corrected(HpaYaml(parts), id);
    EXPECT_THAT(finding.manifest, HasSubstr(key + ": " + value + "\n"));
    const std::string in_json = value.starts_with('"') ? value : '"' + value + '"';
    EXPECT_EQ(JsonAt(ExternalOf(finding), "metric.selector"),
              fmt::format(R"({{"matchLabels":{{"{}":{}}}}})", key, in_json));
  }
}

TEST(SelectorRulesTest, AnExpressionThatTheControllerRefusesIsFound) {
  for (const char* expression : {
           R"(matchExpressions: [{key: container, operator: Gt, values: ["1"]}])",
           "matchExpressions: [{key: container, operator: In, values: []}]",
           "matchExpressions: [{key: container, operator: Exists, values: [server]}]",
           "matchExpressions: [{key: label.a|b, operator: Exists}]",
       }) {
    const std::string text = Edited(HpaYaml({.labels = "a: b"}), "matchLabels: {a: b}", expression);
    EXPECT_EQ(Ids(Diagnose(text)), "refused-selector") << expression;
  }
}

TEST(SelectorRulesTest, ASelectorThatTheAdapterRefusesGetsAHint) {
  const std::array<const char*, 2> cases[] = {
      {"deploymnet: inference", "deployment"},
      {"queue: root.a", "queue"},
      {"window: soon", "window"},
      {"reduce: sum", "mean"},
  };
  for (const auto& [labels, hint] : cases) {
    SCOPED_TRACE(labels);
    const Finding finding = Only(Diagnose(HpaYaml({.labels = labels})), "bad-selector");
    EXPECT_THAT(Wording(finding), HasSubstr(hint));
  }
}

}  // namespace
}  // namespace usage_adapter::check_test
