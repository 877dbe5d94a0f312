#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "query/plan.h"
#include "snapshots/world.h"

namespace usage_adapter {

// The pods that a plan's subject stands for. It points into that plan and into a World.
class DescribedPods {
 public:
  // All that a request may read, as for an external one.
  DescribedPods() = default;
  // NotFound if the plan's namespace has no such object.
  static absl::StatusOr<DescribedPods> Of(const Plan& plan, const World& world);

  bool IsAll() const { return selector_ == nullptr && workload_ == nullptr && pod_.empty(); }
  bool Has(const Pod& pod) const;
  // Whether the pods of a workload that has none yet would be among them.
  bool WouldHave(const Workload& workload) const;
  // In order, with those that are terminating or finished. Not for IsAll().
  std::vector<std::string_view> Names() const;

 private:
  const NamespaceView* view_ = nullptr;
  // At most one of these is set.
  const Selector* selector_ = nullptr;
  const Workload* workload_ = nullptr;
  std::string_view pod_;
};

// As in "Service/web of namespace ml".
std::string DescribeScope(const Plan& plan);

}  // namespace usage_adapter
