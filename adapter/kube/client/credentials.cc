#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"
#include "kube/client/kube_client.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

absl::StatusOr<std::string> Load(const DataOrFile& source) {
  if (source.file.empty()) return source.data;
  return ReadFile(source.file);
}

}  // namespace

KubeCredentials::KubeCredentials(const Clock& clock, ClusterAccess access)
    : clock_(clock), access_(std::move(access)) {}

absl::StatusOr<HttpCall> KubeCredentials::CallTo(const std::string& path,
                                                 const std::stop_token& stop) {
  HttpCall call{.url = access_.server + path,
                .tls = {.server_name = access_.tls_server_name,
                        .skip_verification = access_.skip_tls_verification},
                .proxy = access_.proxy};
  ASSIGN_OR_RETURN(call.tls.ca, Load(access_.ca));
  ASSIGN_OR_RETURN(Issued issued, Current(call.tls.ca, stop));
  call.tls.certificate = std::move(issued.certificate);
  call.tls.key = std::move(issued.key);
  if (!issued.token.empty()) call.headers.push_back("Authorization: Bearer " + issued.token);
  return call;
}

void KubeCredentials::Forget() {
  MutexLock lock(mutex_);
  from_plugin_ = {};
}

absl::StatusOr<KubeCredentials::Issued> KubeCredentials::Current(const std::string& ca,
                                                                 const std::stop_token& stop) {
  if (access_.exec && access_.token.empty() && access_.certificate.empty()) {
    // Held while the plugin runs, so that threads that need it at once share one run.
    MutexLock lock(mutex_);
    if (clock_.Now() >= from_plugin_.expires) {
      ASSIGN_OR_RETURN(from_plugin_, WithContext("the kubeconfig's exec plugin",
                                                 RunPlugin(*access_.exec, ca, stop)));
    }
    return from_plugin_;
  }
  Issued issued{.token = access_.token.data};
  if (!access_.token.file.empty()) {
    ASSIGN_OR_RETURN(issued.token, ReadToken(access_.token.file));
  }
  ASSIGN_OR_RETURN(issued.certificate, Load(access_.certificate));
  ASSIGN_OR_RETURN(issued.key, Load(access_.key));
  return issued;
}

absl::StatusOr<KubeCredentials::Issued> KubeCredentials::RunPlugin(
    const ExecPlugin& plugin, const std::string& ca, const std::stop_token& stop) const {
  nlohmann::json info = {{"apiVersion", plugin.api_version},
                         {"kind", "ExecCredential"},
                         {"spec", {{"interactive", false}}}};
  if (plugin.wants_cluster_info) {
    info["spec"]["cluster"] = {{"server", access_.server},
                               {"certificate-authority-data", absl::Base64Escape(ca)}};
  }
  Command command = plugin.command;
  command.environment.push_back("KUBERNETES_EXEC_INFO=" + DumpJson(info));
  const absl::StatusOr<std::string> output = RunCommand(command, stop);
  if (absl::IsNotFound(output.status())) {
    return Unavailable("{}. {}", MessageOf(output.status()),
                       plugin.install_hint.empty() ? "Install it" : Excerpt(plugin.install_hint));
  }
  RETURN_IF_ERROR(output.status());

  ASSIGN_OR_RETURN(const JsonDocument reply,
                   WithContext("its output", JsonDocument::Parse(*output)));
  const Json status = reply["status"];
  const Issued issued{
      .token = status["token"].String(),
      .certificate = status["clientCertificateData"].String(),
      .key = status["clientKeyData"].String(),
      .expires = clock_.Read().InstantOf(
          ParseRfc3339(status["expirationTimestamp"].String()).value_or(absl::InfiniteFuture()))};
  if (issued.token.empty() && issued.certificate.empty()) {
    return Unavailable("its output has neither a token nor a client certificate");
  }
  return issued;
}

}  // namespace usage_adapter
