// What `check` finds. The rules of rules.h need only a manifest, and correct it where they can.
// Those of cluster_rules.h ask the cluster and the running adapter. They read HPAs and pods as the
// watches do, and ask query/ and hpa/ what the adapter would make of a request, so a finding cannot
// disagree with an answer.

#pragma once

#include <string>

#include "check/finding.h"
#include "hpa/hpa.h"
#include "kube/client/kube_api.h"
#include "os/clock.h"
#include "snapshots/world.h"

namespace usage_adapter {

// Adds what is wrong with the HPAs, ScaledObjects and ScaledJobs in a file's text. An error means
// that it cannot be read at all. `options` are absent without a config.
absl::Status DiagnoseFile(const std::string& text, const std::string& path,
                          const std::optional<AnswerOptions>& options, Diagnosis& diagnosis);

struct ClusterCheckOptions {
  bool install = true;
  bool hpas = true;
  // Empty for all.
  std::string namespace_name{};

  absl::Duration grace{};
  // Absent without a config.
  std::optional<AnswerOptions> query{};
  // The sources, just polled; null to ask the running adapter about them.
  const World* polled = nullptr;
};

// An error means that the cluster cannot be asked.
absl::Status DiagnoseCluster(const Clock& clock, KubeApi& api, const ClusterCheckOptions& options,
                             Diagnosis& diagnosis);

}  // namespace usage_adapter
