#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/json.h"

namespace usage_adapter {

// Each gives one input to a family of parsers, and aborts if one breaks a promise. None uses the
// network.
void FuzzRequests(std::string_view input);
void FuzzExposition(std::string_view input);
void FuzzReplies(std::string_view input);
void FuzzYarn(std::string_view input);
void FuzzGridEngine(std::string_view input);
void FuzzFiles(std::string_view input);
void FuzzConfig(std::string_view input);

// The parts of FuzzReplies that are about queues.
void FuzzKueue(Json reply);
void FuzzNodeLabels(Json reply);
void FuzzSlotLimits(std::string_view input);

struct FuzzTarget {
  // Also of its files in seeds/ and corpus/.
  const char* name;
  void (*run)(std::string_view input);
};

inline constexpr auto kFuzzTargets = std::to_array<FuzzTarget>({
    {"requests", FuzzRequests},
    {"exposition", FuzzExposition},
    {"replies", FuzzReplies},
    {"yarn", FuzzYarn},
    {"gridengine", FuzzGridEngine},
    {"files", FuzzFiles},
    {"config", FuzzConfig},
});

void Require(bool holds, const char* promise);

// The path of a file that holds `input` until the next call.
std::string AsFile(std::string_view input);

}  // namespace usage_adapter
