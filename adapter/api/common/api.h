#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "http/server/message.h"
#include "model/answer.h"
#include "model/catalogue.h"

namespace usage_adapter {

// One line of a version's discovery document.
struct ApiResource {
  std::string name;
  std::string kind;
  bool namespaced = true;
};

// The discovery documents of these groups, by path with no leading slash.
std::map<std::string, std::string> DiscoveryDocuments(
    std::span<const std::pair<ApiGroup, std::vector<ApiResource>>> groups);

// Writes a list of `kind` whose items `append` writes, with an explanation if there is a `trace`.
std::string ListJson(const ApiGroup& version, std::string_view kind, const Answer& answer,
                     const Trace* trace, absl::FunctionRef<void(const Item&, std::string&)> append);

// Writes the part that all items have. An answer's items mostly share one time.
class ReadingWriter {
 public:
  // Appends the timestamp and the value.
  void Append(const Item& item, std::string& text);

 private:
  std::optional<absl::Time> time_;
  std::string timestamp_;
};

// Adds the answer's warnings to `body`.
HttpResponse AnswerResponse(std::string body, const Answer& answer);

// A Kubernetes Status, without which the HPA would lose the message. It never has Retry-After:
// clients obey that, and it would tie up one of the controller's five workers.
HttpResponse StatusResponse(int http_status, std::string_view message,
                            Reason reason = Reason::kOther);
HttpResponse ErrorResponse(const absl::Status& error);

}  // namespace usage_adapter
