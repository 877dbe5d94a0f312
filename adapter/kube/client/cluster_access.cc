#include "kube/client/cluster_access.h"

#include "base/text.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

std::optional<ClusterAccess> PodServiceAccount() {
  const std::string folder = "/var/run/secrets/kubernetes.io/serviceaccount/";
  std::string host = Environment("KUBERNETES_SERVICE_HOST");
  const std::string port = Environment("KUBERNETES_SERVICE_PORT");
  if (host.empty() || port.empty() || !FileExists(folder + "token")) return std::nullopt;
  if (host.find(':') != std::string::npos) host = "[" + host + "]";
  return ClusterAccess{.server = fmt::format("https://{}:{}", host, port),
                       .ca = {.file = folder + "ca.crt"},
                       .token = {.file = folder + "token"}};
}

}  // namespace

absl::StatusOr<std::optional<ClusterAccess>> FindCluster(const std::string& kubeconfig,
                                                         bool required) {
  if (!kubeconfig.empty()) return LoadKubeconfig({kubeconfig});
  if (std::optional<ClusterAccess> pod = PodServiceAccount(); pod || !required) return pod;

  std::vector<std::string> paths = Split(Environment("KUBECONFIG"), ':');
  if (paths.empty()) paths.push_back(Environment("HOME") + "/.kube/config");
  const std::string tried = Join(paths);
  std::erase_if(paths, [](const std::string& path) { return !FileExists(path); });
  if (paths.empty()) {
    return BadRequest("no cluster found: this is not a pod, and there is no {}. Give --kubeconfig",
                      tried);
  }
  return LoadKubeconfig(paths);
}

}  // namespace usage_adapter
