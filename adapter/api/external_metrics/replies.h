#pragma once

#include <map>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "api/common/api.h"
#include "base/text.h"
#include "http/server/message.h"
#include "model/answer.h"
#include "model/catalogue.h"

namespace usage_adapter {

// An ExternalMetricValue. `asked_as` is the metric's name as the caller wrote it.
nlohmann::json ItemJson(const Metric& metric, std::string_view asked_as, const Item& item,
                        absl::Duration window);
// An ExternalMetricValueList, with an explanation if there is a `trace`.
std::string ValueListJson(const Metric& metric, std::string_view asked_as, const Answer& answer,
                          const Trace* trace);
// The explanation goes in the message too, since kubectl prints nothing else of an error.
HttpResponse ExplainedErrorResponse(const absl::Status& error, const Trace& trace);

// An item's value and its age. If it is shaped for an HPA, the measurement comes before them.
TextRow ValueCells(const Answer& answer, const Item& item);

// A meta.k8s.io Table, which `kubectl get` prints. Each row's object has a name and labels, and
// with `whole_objects` the rest of its item too, as --sort-by needs.
std::string KubectlTableJson(const Metric& metric, const Answer& answer, bool whole_objects);

// The trace that answering left, for programs and for people. Nothing is worked out here.

nlohmann::json ExplanationJson(const Trace& trace, const std::vector<std::string>& warnings);
std::string ExplanationText(const Trace& trace);

// The discovery and OpenAPI documents, by path with no leading slash. They depend on no source, so
// the API stays available, and namespaces can still be deleted, during an outage.
std::map<std::string, std::string> ApiDocuments(const Catalogue& catalogue,
                                                std::string_view adapter_version);

}  // namespace usage_adapter
