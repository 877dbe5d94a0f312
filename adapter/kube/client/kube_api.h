// The way to the Kubernetes API server. The rest of the adapter sees only KubeApi, which tests
// replace. KubeClient is the real one, and ClusterAccess says where it is and who asks, from a
// kubeconfig or the pod's service account.

#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include <absl/time/time.h>

#include "base/json.h"

namespace usage_adapter {

// The API server. Calls block, and any thread may make them. A 400 or 422 is BadRequest, a 403
// Forbidden, a 404 NotFound, a 409 Conflict and a 410 Gone; an error carries the server's own
// message.
class KubeApi {
 public:
  struct WatchHandler {
    // The fields to keep of each event.
    JsonFields keep{};
    // An error ends the watch.
    std::function<absl::Status(Json event)> on_event{};
    // Called several times a second while the stream is open.
    std::function<void()> on_open{};
  };

  enum class PatchType { kMerge, kServerSideApply };

  virtual ~KubeApi() = default;

  // `path` is already escaped, and may have a query.
  virtual absl::StatusOr<JsonDocument> Get(const std::string& path, const JsonFields& keep,
                                           absl::Duration timeout, const std::stop_token& stop) = 0;
  virtual absl::StatusOr<JsonDocument> Post(const std::string& path, const std::string& body,
                                            const JsonFields& keep,
                                            const std::stop_token& stop) = 0;
  virtual absl::StatusOr<JsonDocument> Patch(const std::string& path, PatchType type,
                                             const std::string& body,
                                             const std::stop_token& stop) = 0;
  // A Conflict if the object has changed since `resource_version`.
  virtual absl::Status Delete(const std::string& path, const std::string& resource_version,
                              const std::stop_token& stop) = 0;
  // OK when the server ends the stream.
  virtual absl::Status Watch(const std::string& path, const WatchHandler& handler,
                             absl::Duration timeout, const std::stop_token& stop) = 0;
};

// The error for a Kubernetes Status, with its reason if it gives one that is known. `text` is for
// a reply that is no Status.
absl::Status KubeError(int64_t http_status, Json status, std::string_view text = "");
// Such an error in the server's own words alone. Any other is returned as it is.
absl::Status InServersWords(const absl::Status& error);

}  // namespace usage_adapter
