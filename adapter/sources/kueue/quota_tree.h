#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sources/kueue/objects.h"

namespace usage_adapter {

// The ClusterQueues and their cohorts as one tree under a root, with each subtree's figures. It
// points into the objects.
class QuotaTree {
 public:
  // Of one flavor and resource.
  struct Figures {
    QuotaHeld held{};
    double nominal = 0;
    // The most that it could hold, were its peers idle.
    double most = 0;
  };

  struct Member {
    enum class Kind { kRoot, kCohort, kClusterQueue };

    Kind kind = Kind::kRoot;
    std::string name{};
    // The root for one that has no cohort.
    Member* parent = nullptr;
    // The names of the cohorts above it, with slashes between.
    SharedString cohorts{};
    // Those of the pairs that its subtree lists or holds.
    std::map<FlavorResource, Figures> figures{};
    WorkloadCounts counts{};
    WorkloadDemand pending{};

    // Null for the root, and for a cohort that has no object.
    const QuotaOwner* own = nullptr;
    std::vector<Member*> children{};
  };

  // An error names an object whose quantity cannot be read.
  static absl::StatusOr<QuotaTree> Of(const KueueObjects& objects);

  // Each comes before its children.
  const std::vector<Member*>& members() const { return order_; }
  // Null if there is none.
  const Member* FindClusterQueue(const std::string& name) const;
  const std::vector<std::string>& warnings() const { return warnings_; }
  const std::vector<std::string>& demand_warnings() const { return demand_warnings_; }

 private:
  Member& CohortNamed(const std::string& name);
  void Attach(Member& member);
  void AddDemand(const KueueObjects& objects);
  void AddUp();
  void FindMaxima();

  // Each of these keeps its members' addresses when it is moved.
  std::unique_ptr<Member> root_ = std::make_unique<Member>();
  std::map<std::string, Member> cohorts_;
  std::map<std::string, Member> queues_;
  std::vector<Member*> order_;
  std::vector<std::string> warnings_;
  std::vector<std::string> demand_warnings_;
};

}  // namespace usage_adapter
