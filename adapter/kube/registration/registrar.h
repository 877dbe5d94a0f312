// The only objects that the adapter writes: the APIServices of its API groups, and the Secrets that
// hold its own and the KEDA port's certificates. There is no leader. Each write names the version
// that it replaces, and a replica that loses reads the winner's result.

#pragma once

#include <atomic>
#include <functional>
#include <span>
#include <thread>

#include "base/mutex.h"
#include "kube/registration/api_service.h"
#include "kube/registration/objects.h"
#include "os/clock.h"
#include "tls/serving_certificate.h"

namespace usage_adapter {

// Keeps the APIServices pointing at the adapter with the right CA bundle, and a self-made
// certificate current. Every replica runs one. Another adapter's APIService is never touched.
class Registrar {
 public:
  // It registers only while `ready`, since an APIService that cannot answer blocks the deletion of
  // namespaces. With a Secret it sets `certificate`, which nothing else may then do.
  Registrar(const Clock& clock, KubeApi& api, RegistrationOptions options,
            ServingCertificate& certificate, std::function<bool()> ready);

  // Reconciles from now on, on a thread of its own.
  void Start();
  // A Conflict means that another replica wrote first, and that the next call will see it.
  absl::Status Reconcile(const std::stop_token& stop = {});

  // Any thread may call these.
  bool has_certificate() const { return has_certificate_; }
  // Whether every version of every group points at the adapter.
  bool registered() const { return registered_; }
  // The groups whose preferred version does, and whose HPAs therefore ask it.
  std::shared_ptr<const std::vector<ApiGroup>> held() const { return held_.Get(); }

 private:
  bool IsOurs(const ApiService& one) const { return one.service.IsSameService(options_.service); }
  void NoteOurs(std::vector<ApiGroup> versions);
  absl::StatusOr<OwnerRole> ReadOwner(const std::stop_token& stop);
  // Returns the bundle.
  absl::StatusOr<std::string> RenewCertificate(std::span<const ApiService> existing,
                                               const OwnerRole& owner, const std::stop_token& stop);
  absl::Status RemoveDropped(const OwnerRole& owner, const std::stop_token& stop);
  absl::Status Disown(const ApiService& existing, const std::stop_token& stop);
  absl::Status ReconcileGroup(const ApiGroup& group, std::span<const ApiService> existing,
                              const std::string& bundle, const OwnerRole& owner,
                              const std::stop_token& stop);
  // `existing` is null if there is none.
  absl::Status Register(const ApiGroup& version, const ApiService* existing,
                        const std::string& bundle, const OwnerRole& owner,
                        const std::stop_token& stop);

  const Clock& clock_;
  KubeApi& api_;
  const RegistrationOptions options_;
  ServingCertificate& certificate_;
  const std::function<bool()> ready_;
  std::atomic<bool> has_certificate_;
  // The versions that point at the adapter. Only Reconcile() uses it.
  std::vector<ApiGroup> ours_;
  bool dropped_are_gone_ = false;
  std::atomic<bool> registered_ = false;
  Published<std::vector<ApiGroup>> held_;
  std::jthread thread_;
};

}  // namespace usage_adapter
