#include <random>

#include "check/diagnose.h"

namespace usage_adapter::check_test {
namespace {

constexpr const char* kDeploymentJson = R"({
  "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "inference"},
  "spec": {"replicas": 5, "selector": {"matchLabels": {"app": "inference"}}}
}
)";

std::string WithLineEnds(std::string_view text, std::string_view line_end) {
  std::string changed;
  for (const char& c : text) changed += c == '\n' ? line_end : std::string_view(&c, 1);
  return changed;
}

std::string NotesIn(const Diagnosis& diagnosis) {
  std::string notes;
  for (const std::string& note : diagnosis.notes) notes += note + "\n";
  return notes;
}

TEST(ManifestTest, TheShapeOfTheFileChangesNothing) {
  const std::string bom = "\xEF\xBB\xBF";
  const std::string json = ReadHpa(kOldHpa).dump();
  const Manifest list = Manifest::parse(fmt::format(
      R"({{"apiVersion": "v1", "kind": "List", "items": [{}, {}]}})", kDeploymentJson, json));
  const std::string shapes[] = {
      fmt::format("---\n# Empty.\n---\n{}---\n{}---\n", kDeploymentJson, kOldHpa),
      fmt::format("apiVersion: v1\nitems:\n- {}\n- {}\nkind: List\n",
                  WithLineEnds(kDeploymentJson, "\n  "), WithLineEnds(kOldHpa, "\n  ")),
      json,
      list.dump(1, '\t'),
      WithLineEnds(kOldHpa, "\r\n"),
      bom + kOldHpa,
      bom + json,
  };
  const std::string expected = Only(Diagnose(kOldHpa), "removed-api").manifest;
  ASSERT_NE(expected, "");
  for (const std::string& text : shapes) {
    SCOPED_TRACE(text);
    EXPECT_EQ(Only(Diagnose(text), "removed-api").manifest, expected);
  }
}

TEST(ManifestTest, AFileWithNoHpaSaysSo) {
  const Diagnosis diagnosis = Diagnose(kDeploymentJson);
  EXPECT_EQ(Ids(diagnosis), "");
  EXPECT_THAT(NotesIn(diagnosis), HasSubstr("HorizontalPodAutoscaler"));
}

TEST(ManifestTest, TheOutputSaysThatOtherDocumentsAreLeftOut) {
  const std::string text = fmt::format("{}---\n{}", kDeploymentJson, kOldHpa);
  EXPECT_THAT(NotesIn(Diagnose(text)), HasSubstr("only"));
}

TEST(ManifestTest, StringsThatLookLikeOtherTypesStayStrings) {
  Manifest hpa = ReadHpa(kOldHpa);
  hpa["metadata"]["labels"] = Manifest::parse(
      R"({"version": "1.10", "gpu": "true", "canary": "no", "build": "0123", "empty": ""})");

  const std::string printed = Corrected(hpa.dump(), "removed-api").manifest;

  for (const char* label :
       {"version: \"1.10\"", "gpu: \"true\"", "canary: \"no\"", "build: \"0123\"", "empty: \"\""}) {
    EXPECT_THAT(printed, HasSubstr(label));
  }
}

TEST(ManifestTest, AnObjectWhoseKindIsMisspeltIsStillChecked) {
  for (const char* kind : {"HorizontalPodAutoScaler", "HPA"}) {
    Corrected(Edited(HpaYaml(), "HorizontalPodAutoscaler", kind), "misspelt-kind");
  }
  EXPECT_EQ(
      Ids(Diagnose("{apiVersion: keda.sh/v1alpha1, kind: Scaledobject, spec: {trigger: []}}")),
      "missing-field misspelt-kind");
  EXPECT_EQ(Ids(Diagnose("{apiVersion: autoscaling.k8s.io/v1, kind: VerticalPodAutoscaler}")), "");
}

TEST(ManifestTest, ObjectsWithNoSeparatorAreEachChecked) {
  const std::string faulty = HpaYaml({.target = AverageValue("500m"), .name = "first"});
  const Diagnosis diagnosis = Diagnose(faulty + "apiVersion: v1\nkind: Service\n");
  EXPECT_EQ(Ids(diagnosis), "bad-target repeated-key");
  EXPECT_EQ(diagnosis.findings.at(0).subject, "line 13 of hpa.yaml");
  EXPECT_THAT(Only(Diagnose(HpaYaml() + "  maxReplicas: 3\n"), "repeated-key").problem,
              HasSubstr("maxReplicas"));
}

TEST(ManifestTest, AMergeOfSeveralMapsLosesNone) {
  const std::string merged =
      Edited(kOldHpa, "  name: inference\n",
             "  name: inference\n  labels: {<<: [{a: x}, {a: lost, b: z}]}\n");
  EXPECT_EQ(JsonAt(ReadHpa(merged), "metadata.labels"), R"({"a":"x","b":"z"})");
}

TEST(ManifestTest, AnyTextOfAJsonManifestComesBackAsValidYaml) {
  for (const std::string text : {R"(go \ud83d\ude80)", R"(a \u2028 b)", R"(a\u0085\u007f)"}) {
    const std::string json =
        Edited(Edited(ReadHpa(kOldHpa).dump(), R"("name":"inference")",
                      R"("name":"inference","annotations":{"note":")" + text + "\"}"),
               "duty_cycle", "duty_cycle" + text);
    const std::string printed = Diagnose(json).ToText();
    EXPECT_EQ(JsonAt(ReadHpa(printed), "metadata"), JsonAt(Manifest::parse(json), "metadata"));
    for (const char* refused : {"\u2028", "\u0085", "\x7f"})
      EXPECT_THAT(printed, Not(HasSubstr(refused)));
  }
}

TEST(ManifestTest, AManifestOfAnyShapeIsCheckedOrRefusedByLine) {
  const std::string whole = HpaYaml({"share_usage", "by: user", "type: Value, value: 50"});
  const std::array<const char*, 8> insertions = {"[",  "{a: 1}", " 1\n#", " [x]\n#",
                                                 "- ", "\n",     " ~\n#", "x"};
  std::mt19937 random(0);
  for (int trial = 0; trial < 300; ++trial) {
    std::string text = whole;
    const size_t colon = text.find(':', random() % (text.size() - 20));
    text.insert(colon + 1, insertions.at(random() % insertions.size()));
    Diagnosis diagnosis;
    const absl::Status read = DiagnoseFile(text, "hpa.yaml", {}, diagnosis);
    ASSERT_TRUE(read.ok() || Fails(read, BadRequest, "hpa.yaml:")) << text;
    ASSERT_TRUE(!read.ok() || diagnosis.HasErrors() || diagnosis.hpas_checked == 0) << text;
  }
}

}  // namespace
}  // namespace usage_adapter::check_test
