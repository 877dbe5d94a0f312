#pragma once

#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "http/server/message.h"
#include "model/answer.h"

namespace usage_adapter {

// The trace that answering left, for programs and for people. Nothing is worked out here.
nlohmann::json ExplanationJson(const Trace& trace, const std::vector<std::string>& warnings);
std::string ExplanationText(const Trace& trace);

// The explanation goes in the message too, since kubectl prints nothing else of an error.
HttpResponse ExplainedErrorResponse(const absl::Status& error, const Trace& trace);

}  // namespace usage_adapter
