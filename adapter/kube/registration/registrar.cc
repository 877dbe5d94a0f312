#include "kube/registration/registrar.h"

#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

#include "http/client/http_client.h"
#include "kube/registration/secrets.h"
#include "model/catalogue.h"
#include "os/system.h"
#include "telemetry/log.h"
#include "tls/openssl.h"

namespace usage_adapter {
namespace {

constexpr absl::Duration kLongestPause = absl::Seconds(10);

absl::StatusOr<std::string> ReadBundle(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  ASSIGN_OR_RETURN(const auto authorities, WithContext(path, ReadCertificates(text)));
  // Written anew, so that a key in the same file is never published.
  std::string bundle;
  for (const Owned<X509>& authority : authorities) bundle += PemOf(*authority);
  return bundle;
}

}  // namespace

Registrar::Registrar(const Clock& clock, KubeApi& api, RegistrationOptions options,
                     ServingCertificate& certificate, std::function<bool()> ready)
    : clock_(clock),
      api_(api),
      options_(std::move(options)),
      certificate_(certificate),
      ready_(std::move(ready)),
      has_certificate_(options_.secret.empty()) {}

void Registrar::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    const absl::Duration pause = std::min(kLongestPause, options_.lifetime / 30);
    HealthLog log("registering the adapter");
    int unfinished = 0;
    do {
      const absl::Status outcome = Reconcile(stop);
      if (!absl::IsAborted(outcome) && !stop.stop_requested()) log.Record(outcome);
      // While it only waits to be ready, it keeps looking often.
      const int most = outcome.ok() ? 2 : 10;
      unfinished = outcome.ok() && registered_ ? 0 : std::min(unfinished + 1, most);
    } while (SleepFor(unfinished == 0 ? pause : Backoff(unfinished, absl::Milliseconds(200), pause),
                      stop));
  });
}

absl::Status Registrar::Reconcile(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const OwnerRole owner, ReadOwner(stop));
  // Read before the Secret, so that an older bundle can never replace a newer one.
  ASSIGN_OR_RETURN(const std::optional<ApiService> existing,
                   ApiService::Read(api_, options_.group, stop));
  const bool ours = existing && existing->service.IsSameService(options_.service);
  registered_ = ours;
  ASSIGN_OR_RETURN(
      const std::string bundle,
      options_.secret.empty()
          ? ReadBundle(options_.ca_file)
          : WithContext("Secret " + options_.secret,
                        RenewCertificate(ours ? existing->ca_bundle : "", owner, stop)));
  if (existing && !ours) {
    if (!owner.uid.empty() && existing->owner_uid == owner.uid) {
      RETURN_IF_ERROR(Disown(*existing, stop));
    }
    return Unavailable("APIService {} is taken by {}, and is left alone. {}",
                       options_.group.ApiServiceName(), existing->DescribeOwner(),
                       ChoicesWhenTaken(options_.group));
  }
  if (!existing && !ready_()) return absl::OkStatus();
  return Register(existing, bundle, owner, stop);
}

absl::StatusOr<OwnerRole> Registrar::ReadOwner(const std::stop_token& stop) {
  if (options_.owner_role.empty()) return OwnerRole();
  ASSIGN_OR_RETURN(
      const JsonDocument role,
      api_.Get("/apis/rbac.authorization.k8s.io/v1/clusterroles/" + UrlEscape(options_.owner_role),
               {}, kLongestPause, stop));
  return OwnerRole{options_.owner_role, role["metadata"]["uid"].String()};
}

absl::StatusOr<std::string> Registrar::RenewCertificate(const std::string& published,
                                                        const OwnerRole& owner,
                                                        const std::stop_token& stop) {
  ASSIGN_OR_RETURN(
      CertificateSecret secret,
      CertificateSecret::Open(api_, options_.service.namespace_name, options_.secret, stop));
  const SharedCertificate& held = secret.certificate();
  ASSIGN_OR_RETURN(const SharedCertificate renewed,
                   Renewed(held, {options_.service.Host(), options_.lifetime},
                           published == held.bundle, clock_.Wall()));
  RETURN_IF_ERROR(secret.Save(renewed, owner, stop));
  RETURN_IF_ERROR(certificate_.Set(renewed.current));
  has_certificate_ = true;
  return renewed.bundle;
}

// Someone has pointed ours at another adapter, and uninstalling us must not take it from them.
absl::Status Registrar::Disown(const ApiService& existing, const std::stop_token& stop) {
  nlohmann::json patch;
  patch["metadata"] = DisowningMetadata();
  patch["metadata"]["resourceVersion"] = existing.resource_version;
  return api_
      .Patch(ApiService::Path(options_.group), KubeApi::PatchType::kMerge, DumpJson(patch), stop)
      .status();
}

absl::Status Registrar::Register(const std::optional<ApiService>& existing,
                                 const std::string& bundle, const OwnerRole& owner,
                                 const std::stop_token& stop) {
  const ServiceRef& service = options_.service;
  if (existing && existing->ca_bundle == bundle && existing->service.port == service.port &&
      (owner.uid.empty() || existing->owner_uid == owner.uid)) {
    return absl::OkStatus();
  }
  nlohmann::json object = {{"apiVersion", "apiregistration.k8s.io/v1"},
                           {"kind", "APIService"},
                           {"metadata", OurMetadata(options_.group.ApiServiceName(), owner)}};
  object["spec"] = {
      {"group", options_.group.name},
      {"version", options_.group.version},
      {"groupPriorityMinimum", 100},
      {"versionPriority", 100},
      {"caBundle", absl::Base64Escape(bundle)},
      {"service",
       {{"namespace", service.namespace_name}, {"name", service.name}, {"port", service.port}}}};
  if (existing) {
    object["metadata"]["resourceVersion"] = existing->resource_version;
    object["spec"]["insecureSkipTLSVerify"] = nullptr;
  }
  // Neither write can replace what another adapter has just made: the merge names the version that
  // was read, and the apply, being unforced, fails on fields that another manager set.
  const std::string path = ApiService::Path(options_.group) + "?fieldManager=usage-adapter." +
                           absl::BytesToHexString(Sha256(service.Host()).substr(0, 6));
  const auto type = existing ? KubeApi::PatchType::kMerge : KubeApi::PatchType::kServerSideApply;
  RETURN_IF_ERROR(api_.Patch(path, type, DumpJson(object), stop).status());
  LogInfo("{} APIService {} for Service {}", existing ? "updated" : "registered",
          options_.group.ApiServiceName(), service.ToString());
  registered_ = true;
  return absl::OkStatus();
}

}  // namespace usage_adapter
