// What every Kubernetes API group that the adapter serves has in common: discovery, warnings and
// errors. A group's own folder reads its paths, asks the router, and writes its own kinds.

#pragma once

#include <map>
#include <span>
#include <string>

#include "http/server/message.h"
#include "model/answer.h"
#include "model/catalogue.h"

namespace usage_adapter {

// The discovery documents of a group that serves `metrics`, by path with no leading slash.
std::map<std::string, std::string> DiscoveryDocuments(const ApiGroup& group,
                                                      std::span<const Metric* const> metrics);

// Adds the answer's warnings to `body`.
HttpResponse AnswerResponse(std::string body, const Answer& answer);

// A Kubernetes Status, without which the HPA would lose the message. It never has Retry-After:
// clients obey that, and it would tie up one of the controller's five workers.
HttpResponse StatusResponse(int http_status, std::string_view message,
                            Reason reason = Reason::kOther);
HttpResponse ErrorResponse(const absl::Status& error);

}  // namespace usage_adapter
