// libFuzzer's entry point. FUZZ_TARGET names the target.

#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.h"
#include "os/system.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const usage_adapter::FuzzTarget chosen = [] {
    for (const usage_adapter::FuzzTarget& target : usage_adapter::kFuzzTargets) {
      if (usage_adapter::Environment("FUZZ_TARGET") == target.name) return target;
    }
    std::abort();
  }();
  chosen.run({data, size});
  return 0;
}
