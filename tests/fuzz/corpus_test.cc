#include <filesystem>

#include <gtest/gtest.h>

#include "fuzz/targets.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

class CorpusTest : public testing::TestWithParam<FuzzTarget> {};

TEST_P(CorpusTest, KeepsEveryPromise) {
  int inputs = 0;
  for (const char* root : {"tests/fuzz/seeds", UNPACKED_CORPUS}) {
    const std::filesystem::path folder = std::filesystem::path(root) / GetParam().name;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      const absl::StatusOr<std::string> text = ReadFile(entry.path());
      ASSERT_TRUE(text.ok()) << text.status();
      // With no spare capacity and no terminator, ASan sees a read past the end.
      const std::vector<char> bytes(text->begin(), text->end());
      GetParam().run({bytes.data(), bytes.size()});
      ++inputs;
    }
  }
  EXPECT_GT(inputs, 50);
}

INSTANTIATE_TEST_SUITE_P(Fuzz, CorpusTest, testing::ValuesIn(kFuzzTargets),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace usage_adapter
