#include "query/described_pods.h"

#include <algorithm>

#include "base/text.h"

namespace usage_adapter {

absl::StatusOr<DescribedPods> DescribedPods::Of(const Plan& plan, const World& world) {
  const Subject& subject = plan.subject;
  const WorkloadRef& object = subject.object;
  DescribedPods described;
  if (object.name.empty() && subject.selector.requirements().empty()) return described;
  if (subject.Is("Node")) return described;
  if (subject.Is("Pod")) described.pod_ = object.name;
  if (world.cluster == nullptr) {
    if (!described.IsAll()) return described;
    return BadRequest(
        "finding {} needs a cluster; give --kubeconfig, or ask for one pod or for all",
        DescribeScope(plan));
  }

  const NamespaceView& view = *(described.view_ = &world.cluster->Namespace(plan.namespace_name));
  bool exists = true;
  if (subject.IsEach()) {
    described.selector_ = &subject.selector;
  } else if (subject.Is("Pod")) {
    exists = view.FindPod(object.name) != nullptr;
  } else if (subject.Is("Service")) {
    RETURN_IF_ERROR(world.cluster->services_health.At(world.now.instant));
    const Service* service = view.FindService(object.name);
    exists = service != nullptr;
    if (exists && service->selector.requirements().empty()) {
      return NotFound("Service {} has no selector, and so no pods. Describe a workload instead",
                      object.name);
    }
    if (exists) described.selector_ = &service->selector;
  } else {
    described.workload_ = view.FindWorkload(object);
    exists = described.workload_ != nullptr;
  }
  if (exists) return described;
  return NotFound("namespace {} has no {} \"{}\". Check its name and its namespace",
                  plan.namespace_name, object.kind, Excerpt(object.name, 100));
}

bool DescribedPods::Has(const Pod& pod) const {
  if (selector_ != nullptr) return selector_->Matches(pod.labels);
  if (workload_ != nullptr)
    return std::ranges::binary_search(workload_->pods, pod.name, {}, &Pod::name);
  return pod_.empty() || pod.name == pod_;
}

// Those pods' labels are known only as far as the workload's selector has them. It is enough that
// the two selectors agree on one and disagree on none.
bool DescribedPods::WouldHave(const Workload& workload) const {
  if (selector_ == nullptr) return workload_ == nullptr ? pod_.empty() : workload_ == &workload;
  bool agree = false;
  for (const Requirement& wanted : selector_->requirements()) {
    for (const Requirement& given : workload.scale->selector.requirements()) {
      if (given.key != wanted.key) continue;
      if (given != wanted && given.IsEquality() && !wanted.Matches(given.values[0])) return false;
      agree = true;
    }
  }
  return agree;
}

std::vector<std::string_view> DescribedPods::Names() const {
  INVARIANT(!IsAll());
  if (!pod_.empty()) return {pod_};
  std::vector<std::string_view> names;
  for (const Pod* pod : workload_ != nullptr ? workload_->pods : view_->PodsMatching(*selector_)) {
    names.emplace_back(pod->name);
  }
  return names;
}

std::string DescribeScope(const Plan& plan) {
  const Subject& subject = plan.subject;
  if (plan.metric->scope == Scope::kNode || plan.crosses_namespaces) return "the cluster";
  const std::string place = "namespace " + plan.namespace_name;
  if (!subject.object.name.empty())
    return fmt::format("{} of {}", Excerpt(subject.object.ToString()), place);
  if (subject.selector.requirements().empty()) return place;
  return fmt::format("the pods of {} with {}", place, Excerpt(subject.selector.ToString()));
}

}  // namespace usage_adapter
