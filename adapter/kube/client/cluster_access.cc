#include "kube/client/cluster_access.h"

#include <map>

#include <absl/strings/escaping.h>
#include <yaml-cpp/yaml.h>

#include "base/text.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

// A cluster, user or context, and the file that its paths are relative to.
struct Entry {
  YAML::Node Child(const std::string& key) const {
    return node.IsMap() && node[key] ? node[key] : YAML::Node();
  }
  Entry operator[](const std::string& key) const { return {Child(key), file}; }
  std::string Text(const std::string& key) const { return Child(key).Scalar(); }
  bool Flag(const std::string& key) const { return Child(key).as<bool>(false); }
  std::string Path(const std::string& key) const {
    return Text(key).empty() ? "" : PathBeside(file, Text(key));
  }
  std::vector<Entry> Items(const std::string& key) const {
    std::vector<Entry> items;
    if (!Child(key).IsSequence()) return items;
    for (const YAML::Node& item : Child(key)) items.push_back({item, file});
    return items;
  }

  YAML::Node node;
  std::string file;
};

class MergedKubeconfig {
 public:
  absl::Status Add(const std::string& path) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
    try {
      const Entry root{YAML::Load(text), path};
      if (current_context_.empty()) current_context_ = root.Text("current-context");
      for (const std::string kind : {"cluster", "user", "context"}) {
        for (const Entry& item : root.Items(kind + "s")) {
          entries_.emplace(std::pair(kind, item.Text("name")), item[kind]);
        }
      }
    } catch (const YAML::Exception& error) {
      return BadRequest("line {} of {} is not valid YAML", error.mark.line + 1, path);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Entry> Find(const std::string& kind, const std::string& name) const {
    const auto entry = entries_.find({kind, name});
    if (entry == entries_.end()) return BadRequest("there is no {} named \"{}\"", kind, name);
    return entry->second;
  }

  absl::StatusOr<Entry> Context(const std::string& name) const {
    if (!name.empty()) return Find("context", name);
    if (!current_context_.empty()) return Find("context", current_context_);
    return BadRequest(
        "there is no current-context; give --context, or run kubectl config use-context");
  }

 private:
  std::string current_context_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;
};

absl::StatusOr<DataOrFile> ReadPem(const Entry& entry, const std::string& key) {
  DataOrFile pem;
  if (!absl::Base64Unescape(entry.Text(key + "-data"), &pem.data)) {
    return BadRequest("{}-data is not base64", key);
  }
  if (pem.data.empty()) pem.file = entry.Path(key);
  return pem;
}

ExecPlugin ReadExecPlugin(const Entry& exec) {
  ExecPlugin plugin{.api_version = exec.Text("apiVersion"),
                    .install_hint = exec.Text("installHint"),
                    .wants_cluster_info = exec.Flag("provideClusterInfo")};
  const bool on_path = exec.Text("command").find('/') == std::string::npos;
  plugin.command.arguments.push_back(on_path ? exec.Text("command") : exec.Path("command"));
  for (const Entry& argument : exec.Items("args")) {
    plugin.command.arguments.push_back(argument.node.Scalar());
  }
  for (const Entry& variable : exec.Items("env")) {
    plugin.command.environment.push_back(variable.Text("name") + "=" + variable.Text("value"));
  }
  return plugin;
}

absl::Status ReadCluster(const Entry& cluster, ClusterAccess& access) {
  access.server = cluster.Text("server");
  if (access.server.empty()) return BadRequest("the current context's cluster has no server");
  if (access.server.ends_with('/')) access.server.pop_back();
  // curl would guess HTTP, and send the token in the clear.
  if (access.server.find("://") == std::string::npos) access.server.insert(0, "https://");
  ASSIGN_OR_RETURN(access.ca, ReadPem(cluster, "certificate-authority"));
  access.tls_server_name = cluster.Text("tls-server-name");
  access.skip_tls_verification = cluster.Flag("insecure-skip-tls-verify");
  if (std::string proxy = cluster.Text("proxy-url"); !proxy.empty()) {
    // kubectl has the proxy resolve the server's name, which curl writes as socks5h.
    if (proxy.starts_with("socks5:")) proxy.insert(proxy.find(':'), "h");
    access.proxy = std::move(proxy);
  }
  return absl::OkStatus();
}

absl::Status ReadUser(const Entry& user, ClusterAccess& access) {
  for (const char* key : {"auth-provider", "username", "as"}) {
    if (user.Child(key).IsNull()) continue;
    return BadRequest("`{}` is not supported; use a token, a client certificate or an exec plugin",
                      key);
  }
  access.token = {user.Text("token"), user.Path("tokenFile")};
  ASSIGN_OR_RETURN(access.certificate, ReadPem(user, "client-certificate"));
  ASSIGN_OR_RETURN(access.key, ReadPem(user, "client-key"));
  if (user.Child("exec").IsMap()) access.exec = ReadExecPlugin(user["exec"]);
  return absl::OkStatus();
}

absl::StatusOr<ClusterAccess> ReadContext(const MergedKubeconfig& kubeconfig,
                                          const std::string& name) {
  ASSIGN_OR_RETURN(const Entry context, kubeconfig.Context(name));
  ClusterAccess access{.default_namespace = context.Text("namespace")};
  ASSIGN_OR_RETURN(const Entry cluster, kubeconfig.Find("cluster", context.Text("cluster")));
  RETURN_IF_ERROR(ReadCluster(cluster, access));
  if (context.Text("user").empty()) return access;
  ASSIGN_OR_RETURN(const Entry user, kubeconfig.Find("user", context.Text("user")));
  RETURN_IF_ERROR(ReadUser(user, access));
  return access;
}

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

absl::StatusOr<ClusterAccess> LoadKubeconfig(const std::vector<std::string>& paths,
                                             const std::string& context) {
  MergedKubeconfig kubeconfig;
  for (const std::string& path : paths) RETURN_IF_ERROR(kubeconfig.Add(path));
  return WithContext("kubeconfig " + Join(paths), ReadContext(kubeconfig, context));
}

absl::StatusOr<std::optional<ClusterAccess>> FindCluster(const ClusterChoice& choice,
                                                         bool required) {
  if (!choice.kubeconfig.empty()) return LoadKubeconfig({choice.kubeconfig}, choice.context);
  std::optional<ClusterAccess> pod = choice.context.empty() ? PodServiceAccount() : std::nullopt;
  if (!pod && !required && choice.context.empty()) return pod;

  std::vector<std::string> paths = Split(Environment("KUBECONFIG"), ':');
  if (paths.empty()) paths.push_back(Environment("HOME") + "/.kube/config");
  const std::string tried = Join(paths);
  std::erase_if(paths, [](const std::string& path) { return !FileExists(path); });
  if (!paths.empty()) return LoadKubeconfig(paths, choice.context);
  if (pod) return pod;
  return BadRequest("no cluster found: {}there is no {}. Give --kubeconfig",
                    choice.context.empty() ? "this is not a pod, and " : "", tried);
}

}  // namespace usage_adapter
