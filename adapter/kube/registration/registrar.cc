#include "kube/registration/registrar.h"

#include <algorithm>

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
  std::vector<ApiService> existing;
  std::vector<ApiGroup> ours;
  for (const ApiGroup& group : options_.groups) {
    for (const ApiGroup& version : VersionsOf(group)) {
      ASSIGN_OR_RETURN(std::optional<ApiService> read, ApiService::Read(api_, version, stop));
      if (!read) continue;
      if (IsOurs(*read)) ours.push_back(version);
      existing.push_back(*std::move(read));
    }
  }
  NoteOurs(std::move(ours));
  ASSIGN_OR_RETURN(const std::string bundle,
                   options_.secret.empty() ? ReadBundle(options_.ca_file)
                                           : WithContext("Secret " + options_.secret,
                                                         RenewCertificate(existing, owner, stop)));
  absl::Status outcome;
  for (const ApiGroup& group : options_.groups)
    outcome.Update(ReconcileGroup(group, existing, bundle, owner, stop));
  if (!dropped_are_gone_ && !owner.uid.empty() && ready_())
    outcome.Update(RemoveDropped(owner, stop));
  return outcome;
}

// A group that has been turned off still has its owner, and would stay with a CA that nobody
// renews.
absl::Status Registrar::RemoveDropped(const OwnerRole& owner, const std::stop_token& stop) {
  for (const ApiGroup& group : {kExternalMetrics, kCustomMetrics}) {
    if (std::ranges::count(options_.groups, group) > 0) continue;
    for (const ApiGroup& version : VersionsOf(group)) {
      const absl::StatusOr<std::optional<ApiService>> read = ApiService::Read(api_, version, stop);
      if (absl::IsPermissionDenied(read.status())) continue;
      RETURN_IF_ERROR(read.status());
      const std::optional<ApiService>& left = *read;
      if (!left || !IsOurs(*left) || left->owner_uid != owner.uid) continue;
      RETURN_IF_ERROR(WithContext(
          fmt::format(
              "a group that is switched off still leads here; run `kubectl delete apiservice {}`",
              version.ApiServiceName()),
          api_.Delete(ApiService::Path(version), left->resource_version, stop)));
      LogInfo("deleted APIService {}, since --register-groups no longer has it",
              version.ApiServiceName());
    }
  }
  dropped_are_gone_ = true;
  return absl::OkStatus();
}

void Registrar::NoteOurs(std::vector<ApiGroup> versions) {
  ours_ = std::move(versions);
  const auto is_ours = [&](const ApiGroup& version) {
    return std::ranges::count(ours_, version) > 0;
  };
  std::vector<ApiGroup> held;
  std::ranges::copy_if(options_.groups, std::back_inserter(held), is_ours);
  held_.Set(std::move(held));
  registered_ = std::ranges::all_of(options_.groups, [&](const ApiGroup& group) {
    return std::ranges::all_of(VersionsOf(group), is_ours);
  });
}

// HPAs use whichever version is preferred, so to add one beside another adapter's would take its
// HPAs from it.
absl::Status Registrar::ReconcileGroup(const ApiGroup& group, std::span<const ApiService> existing,
                                       const std::string& bundle, const OwnerRole& owner,
                                       const std::stop_token& stop) {
  absl::Status taken;
  for (const ApiService& one : existing) {
    if (one.group.name != group.name || IsOurs(one)) continue;
    if (!owner.uid.empty() && one.owner_uid == owner.uid) RETURN_IF_ERROR(Disown(one, stop));
    taken.Update(Unavailable("APIService {} is taken by {}, and is left alone. {}",
                             one.group.ApiServiceName(), one.DescribeOwner(),
                             ChoicesWhenTaken(one)));
  }
  for (const ApiGroup& version : VersionsOf(group)) {
    const auto found = std::ranges::find(existing, version, &ApiService::group);
    if (found == existing.end() ? !taken.ok() || !ready_() : !IsOurs(*found)) continue;
    RETURN_IF_ERROR(
        Register(version, found == existing.end() ? nullptr : &*found, bundle, owner, stop));
  }
  return taken;
}

absl::StatusOr<OwnerRole> Registrar::ReadOwner(const std::stop_token& stop) {
  if (options_.owner_role.empty()) return OwnerRole();
  ASSIGN_OR_RETURN(
      const JsonDocument role,
      api_.Get("/apis/rbac.authorization.k8s.io/v1/clusterroles/" + UrlEscape(options_.owner_role),
               {}, kLongestPause, stop));
  return OwnerRole{options_.owner_role, role["metadata"]["uid"].String()};
}

absl::StatusOr<std::string> Registrar::RenewCertificate(std::span<const ApiService> existing,
                                                        const OwnerRole& owner,
                                                        const std::stop_token& stop) {
  ASSIGN_OR_RETURN(
      CertificateSecret secret,
      CertificateSecret::Open(api_, options_.service.namespace_name, options_.secret, stop));
  const SharedCertificate& held = secret.certificate();
  const bool published =
      !ours_.empty() && std::ranges::all_of(existing, [&](const ApiService& one) {
        return !IsOurs(one) || one.ca_bundle == held.bundle;
      });
  ASSIGN_OR_RETURN(
      const SharedCertificate renewed,
      Renewed(held, {options_.service.Host(), options_.lifetime}, published, clock_.Wall()));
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
      .Patch(ApiService::Path(existing.group), KubeApi::PatchType::kMerge, DumpJson(patch), stop)
      .status();
}

absl::Status Registrar::Register(const ApiGroup& version, const ApiService* existing,
                                 const std::string& bundle, const OwnerRole& owner,
                                 const std::stop_token& stop) {
  const ServiceRef& service = options_.service;
  if (existing != nullptr && existing->ca_bundle == bundle &&
      existing->service.port == service.port &&
      (owner.uid.empty() || existing->owner_uid == owner.uid)) {
    return absl::OkStatus();
  }
  const std::vector<ApiGroup> versions = VersionsOf(version);
  nlohmann::json object = {{"apiVersion", "apiregistration.k8s.io/v1"},
                           {"kind", "APIService"},
                           {"metadata", OurMetadata(version.ApiServiceName(), owner)}};
  object["spec"] = {
      {"group", version.name},
      {"version", version.version},
      {"groupPriorityMinimum", 100},
      {"versionPriority", 100 * (versions.end() - std::ranges::find(versions, version))},
      {"caBundle", absl::Base64Escape(bundle)},
      {"service",
       {{"namespace", service.namespace_name}, {"name", service.name}, {"port", service.port}}}};
  if (existing != nullptr) {
    object["metadata"]["resourceVersion"] = existing->resource_version;
    object["spec"]["insecureSkipTLSVerify"] = nullptr;
  }
  // Neither write can replace what another adapter has just made: the merge names the version that
  // was read, and the apply, being unforced, fails on fields that another manager set.
  const std::string path = ApiService::Path(version) +
                           "?fieldManager=" + std::string(kFieldManagerPrefix) +
                           absl::BytesToHexString(Sha256(service.Host()).substr(0, 6));
  const auto type =
      existing != nullptr ? KubeApi::PatchType::kMerge : KubeApi::PatchType::kServerSideApply;
  RETURN_IF_ERROR(api_.Patch(path, type, DumpJson(object), stop).status());
  LogInfo("{} APIService {} for Service {}", existing != nullptr ? "updated" : "registered",
          version.ApiServiceName(), service.ToString());
  if (existing != nullptr && existing->ca_bundle != bundle && !existing->other_ca_writer.empty()) {
    LogWarning("{} had replaced the caBundle of APIService {}, which makes reads fail; {}",
               existing->other_ca_writer, version.ApiServiceName(), existing->HowToStopCaWriter());
  }
  std::vector<ApiGroup> ours = ours_;
  ours.push_back(version);
  NoteOurs(std::move(ours));
  return absl::OkStatus();
}

}  // namespace usage_adapter
