#include "os/subprocess.h"

#include "support/matchers.h"

namespace usage_adapter {
namespace {

TEST(SubprocessTest, ArgumentsStayTextAndTheEnvironmentIsReplaced) {
  EXPECT_EQ(RunCommand({.arguments = {"echo", "$(id); *"}}).value(), "$(id); *\n");
  EXPECT_EQ(RunCommand({.arguments = {"printenv", "HOME"}, .environment = {"HOME=/x"}}).value(),
            "/x\n");
}

TEST(SubprocessTest, FailuresNameTheCause) {
  EXPECT_TRUE(Fails(RunCommand({.arguments = {"no-such-program"}}), NotFound, "no-such-program"));
  EXPECT_TRUE(Fails(RunCommand({.arguments = {"sh", "-c", "exit 3"}}), Unavailable, "code 3"));
  EXPECT_TRUE(Fails(RunCommand({.arguments = {"sleep", "60"}, .timeout = absl::Milliseconds(50)}),
                    Unavailable, "did not finish within 50ms"));
  EXPECT_TRUE(Fails(RunCommand({.arguments = {"yes"}, .max_output_bytes = 100}), Unavailable,
                    "more than 100 bytes"));
}

}  // namespace
}  // namespace usage_adapter
