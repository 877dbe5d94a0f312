#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "os/subprocess.h"

namespace usage_adapter {

// Something given either inline or as a file, which is read at each use because it may rotate.
struct DataOrFile {
  std::string data{};
  std::string file{};

  bool empty() const { return data.empty() && file.empty(); }
};

// A program that prints credentials, such as gke-gcloud-auth-plugin.
struct ExecPlugin {
  Command command{};
  std::string api_version{};
  std::string install_hint{};
  bool wants_cluster_info = false;
};

// How to reach an API server, and as whom.
struct ClusterAccess {
  std::string server{};
  DataOrFile ca{};
  std::string tls_server_name{};
  bool skip_tls_verification = false;
  std::optional<std::string> proxy{};
  DataOrFile token{};
  DataOrFile certificate{};
  DataOrFile key{};
  std::optional<ExecPlugin> exec{};
  // Empty unless a kubeconfig's context names one.
  std::string default_namespace{};
};

// A context of kubeconfig files, by default the current one. They are merged as kubectl does: the
// first to set a name wins.
absl::StatusOr<ClusterAccess> LoadKubeconfig(const std::vector<std::string>& paths,
                                             const std::string& context = "");

// What the command line says. Each is empty unless it is given.
struct ClusterChoice {
  std::string kubeconfig{};
  std::string context{};
};

// The cluster that kubectl would use: that of the kubeconfig given, of its usual files, or of the
// pod. Nothing outside a pod, if none is chosen or `required`.
absl::StatusOr<std::optional<ClusterAccess>> FindCluster(const ClusterChoice& choice,
                                                         bool required);

}  // namespace usage_adapter
