#include "query/gpu_answer.h"

#include "query/bound.h"
#include "query/no_data.h"
#include "query/unbound.h"

namespace usage_adapter {
namespace {

absl::Status CheckHealth(const WatchHealth& health, absl::Time now) {
  const absl::Status problem = health.At(now);
  if (problem.ok()) return problem;
  return Unavailable("the adapter's view of the cluster is not current: {}", MessageOf(problem));
}

// Refuses a query that needs more knowledge of the cluster than there is.
absl::Status CheckCluster(const GpuQuery& query, const World& world) {
  for (const SelectorKey* key : query.Keys()) {
    if (key->needs_cluster && world.cluster == nullptr) {
      return BadRequest("the key {} needs a cluster; give --kubeconfig, or select by node or pod",
                        key->name);
    }
    if (key->field == Field::kInstanceId || key->field == Field::kNodeLabel) {
      RETURN_IF_ERROR(CheckHealth(world.cluster->nodes_health, world.now));
    }
  }
  if (world.cluster == nullptr || !query.metric->IsPerPod()) return absl::OkStatus();
  return CheckHealth(world.cluster->workloads_health, world.now);
}

// Labels each item with what the request pinned down.
void AddIdentifyingLabels(const GpuQuery& query, std::vector<Item>& items) {
  for (Item& item : items) {
    if (query.metric->IsPerPod() && !query.crosses_namespaces) {
      item.labels.emplace("namespace", query.namespace_name);
    }
    for (const auto& [key, requirement] : query.filters) {
      if (requirement.IsEquality()) item.labels.emplace(key.name, requirement.values[0]);
    }
  }
}

}  // namespace

absl::StatusOr<Answer> AnswerForGpus(const GpuQuery& query, const World& world,
                                     const QueryOptions& options, Trace* trace) {
  RETURN_IF_ERROR(CheckCluster(query, world));
  std::optional<Binding> binding;
  if (options.hpa_binding) {
    ASSIGN_OR_RETURN(binding, FindBinding(query, world.cluster.get()));
  }
  Sampler sampler(query, world, trace);
  RETURN_IF_ERROR(CheckResultLabels(sampler));
  Answer answer;
  if (binding) {
    ASSIGN_OR_RETURN(answer.items, BoundItems(sampler, *binding, options.max_replicas));
    answer.warnings.push_back(fmt::format(
        "this answer is shaped for HPA {}; the selector by=pod shows each pod's own measurement",
        binding->hpa->name));
    if (query.metric->IsPercentage() &&
        binding->target * (1 + binding->hpa->scale_up_tolerance) >= 100) {
      answer.warnings.push_back(fmt::format(
          "HPA {} can never scale up, because 100 is within its tolerance of {}; lower the target",
          binding->hpa->name, binding->target));
    }
  } else {
    ASSIGN_OR_RETURN(answer.items, UnboundItems(sampler));
  }
  RETURN_IF_ERROR(sampler.CheckWindow());
  AddIdentifyingLabels(query, answer.items);
  for (const std::string& failure : sampler.SourceFailures()) answer.warnings.push_back(failure);
  return answer;
}

}  // namespace usage_adapter
