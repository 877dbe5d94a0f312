#include "config/config_section.h"

#include "support/matchers.h"

namespace usage_adapter {
namespace {

struct Example {
  absl::Status Read(const std::string& text) {
    ASSIGN_OR_RETURN(ConfigSection root, ConfigSection::Parse(text, "c.yaml"));
    root.Read("name", name);
    root.Read("enabled", enabled);
    root.Read("words", words);
    root.Section("limits").Read("size", size);
    for (ConfigSection& item : root.Sections("items")) item.Read("interval", interval);
    return root.Finish();
  }

  std::string name;
  bool enabled = false;
  std::vector<std::string> words;
  int64_t size = 1;
  absl::Duration interval;
};

TEST(ConfigSectionTest, AFileReadsTheSameHoweverItWasSaved) {
  for (const char* text :
       {"name: a\nenabled: true\nwords: [x]\nlimits: {size: 2Ki}\nitems:\n- interval: 1m30s\n",
        "\xEF\xBB\xBFname: a\r\nenabled: True\r\nwords:\r\n  - x\r\nlimits:\r\n  size: 2048\r\n"
        "items: [{interval: 90s}]",
        "# note\n---\nname: 'a'  \nenabled: yes\nwords: [x]\nlimits: {size: \"2Ki\"}\n"
        "items: [{interval: 1.5m}]\n---\n",
        "# note\rname: a\renabled: true\rwords: [x]\rlimits: {size: 2048}\ritems: [{interval: "
        "90s}]\r",
        R"({"name": "a", "enabled": true, "words": ["x"], "limits": {"size": 2048},
            "items": [{"interval": "90s"}]})"}) {
    Example example;
    ASSERT_TRUE(IsOk(example.Read(text))) << text;
    EXPECT_EQ(example.name, "a");
    EXPECT_TRUE(example.enabled);
    EXPECT_THAT(example.words, ElementsAre("x"));
    EXPECT_EQ(example.size, 2048);
    EXPECT_EQ(example.interval, absl::Seconds(90));
  }
}

TEST(ConfigSectionTest, EmptyFilesAndValuesLeaveTheDefaults) {
  for (const char* text : {"", "# nothing\n", "{}", "limits:\nitems:\nname:\n"}) {
    Example example;
    EXPECT_TRUE(IsOk(example.Read(text))) << text;
    EXPECT_EQ(example.size, 1);
  }
}

TEST(ConfigSectionTest, EveryProblemIsReportedAtOnceWithItsLine) {
  EXPECT_EQ(MessageOf(Example().Read("nmae: a\n"
                                     "enabled: maybe\n"
                                     "words: x\n"
                                     "limits:\n"
                                     "  size: 1.5\n"
                                     "items:\n"
                                     "  - interval: 60\n"
                                     "  - Interval: 60s\n"
                                     "enabled: true\n")),
            "c.yaml:1: unknown key \"nmae\"; the nearest valid key is name\n"
            "c.yaml:2: enabled: expected true or false, not \"maybe\"\n"
            "c.yaml:3: words: expected a list such as [a, b]\n"
            "c.yaml:5: size: expected a whole number from 1 to below 2Gi, such as 64 or 32Ki, not "
            "\"1.5\"\n"
            "c.yaml:7: interval: expected a duration such as 30s or 5m, not \"60\"\n"
            "c.yaml:8: unknown key \"Interval\"; the nearest valid key is interval\n"
            "c.yaml:9: enabled: already set on line 2");
}

TEST(ConfigSectionTest, WrongShapesNameTheLine) {
  for (const auto& [text, message] :
       {std::pair<std::string, std::string>("name: a\nwords: [x\nenabled: true",
                                            ": not valid YAML"),
        {"limits:\n\tsize: 1", "c.yaml:2: not valid YAML"},
        {"name: a\n---\nname: b", "c.yaml:3: a second YAML document"},
        {"{name: a},", "c.yaml:1: not valid YAML: unexpected text, such as a stray comma"},
        {"# note\n,\nname: a", "c.yaml:2: not valid YAML: unexpected text"},
        {"- name: a", "c.yaml:1: the file: expected lines of `key: value`"},
        {"name: a\nitems:\n  interval: 1s", "c.yaml:2: items: expected a list"},
        {"name: {a: b}", "c.yaml:1: name: expected a single value"},
        {"items: [{interval: 0s}]", "at least 1ms"},
        {"items: [{interval: inf}]", "expected a duration"},
        {std::string(5000, '['), "not valid YAML"}}) {
    EXPECT_TRUE(Fails(Example().Read(text), BadRequest, message)) << text.substr(0, 50);
  }
}

TEST(ConfigSectionTest, MergeKeysAreRead) {
  Example example;
  ASSERT_TRUE(
      IsOk(example.Read("items: [&first {interval: 5s}, {<<: *first}]\n"
                        "<<: [{name: a, <<: {enabled: true}}, {name: b, words: [x]}]\n"
                        "words: [y]")));
  EXPECT_EQ(example.interval, absl::Seconds(5));
  EXPECT_EQ(example.name, "a");
  EXPECT_TRUE(example.enabled);
  EXPECT_THAT(example.words, ElementsAre("y"));
  for (const char* text : {"<<: defaults", "limits: &self {<<: *self}"})
    EXPECT_THAT(MessageOf(example.Read(text)), HasSubstr("c.yaml:1: <<: expected an alias"))
        << text;
}

}  // namespace
}  // namespace usage_adapter
