#include "sources/kueue/quota_tree.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"

namespace usage_adapter {
namespace {

using Member = QuotaTree::Member;

Quota QuotaOf(const Member& member, const FlavorResource& key) {
  if (member.own == nullptr || !member.own->quotas.contains(key)) return {};
  return member.own->quotas.at(key);
}

// Kueue's own terms, for one member in one flavor and resource.
struct Reach {
  // Its own quota, and what its children lend.
  double subtree = 0;
  // The part of that which it does not lend.
  double kept = 0;
  // The most that it can draw on.
  double ceiling = 0;
};

}  // namespace

absl::StatusOr<QuotaTree> QuotaTree::Of(const KueueObjects& objects) {
  QuotaTree tree;
  for (const auto& [name, owner] : objects.cohorts()) {
    RETURN_IF_ERROR(owner.status());
    tree.CohortNamed(name).own = &*owner;
    if (!owner->parent.empty()) tree.CohortNamed(owner->parent);
  }
  for (const auto& [name, owner] : objects.cluster_queues()) {
    RETURN_IF_ERROR(owner.status());
    tree.queues_[name] = {.kind = Member::Kind::kClusterQueue, .name = name, .own = &*owner};
    if (!owner->parent.empty()) tree.CohortNamed(owner->parent);
  }
  for (auto* members : {&tree.cohorts_, &tree.queues_}) {
    for (auto& [name, member] : *members) tree.Attach(member);
  }
  tree.order_ = {tree.root_.get()};
  for (size_t i = 0; i < tree.order_.size(); ++i) {
    const Member& member = *tree.order_[i];
    const SharedString above = i == 0 ? "" : member.cohorts.str() + member.name + "/";
    for (Member* child : member.children) tree.order_.emplace_back(child)->cohorts = above;
  }
  tree.AddDemand(objects);
  tree.AddUp();
  tree.FindMaxima();
  return tree;
}

Member& QuotaTree::CohortNamed(const std::string& name) {
  return cohorts_.try_emplace(name, Member{Member::Kind::kCohort, name}).first->second;
}

void QuotaTree::Attach(Member& member) {
  member.parent = member.own == nullptr || member.own->parent.empty()
                      ? root_.get()
                      : &cohorts_.at(member.own->parent);
  for (const Member* above = member.parent; above != nullptr; above = above->parent) {
    if (above != &member) continue;
    warnings_.push_back(
        fmt::format("cohort {} is its own ancestor, so Kueue admits nothing under it; it counts "
                    "here as having no parent",
                    member.name));
    member.parent = root_.get();
    break;
  }
  member.parent->children.push_back(&member);
}

const Member* QuotaTree::FindClusterQueue(const std::string& name) const {
  const auto found = queues_.find(name);
  return found == queues_.end() ? nullptr : &found->second;
}

void QuotaTree::AddDemand(const KueueObjects& objects) {
  std::vector<std::string> with_odd;
  for (const auto& [namespace_name, workloads] : objects.workloads()) {
    ObjectKey key{namespace_name};
    for (const auto& [name, workload] : workloads) {
      if (!workload.waits) continue;
      key.name = workload.local_queue.str();
      const LocalQueue* local = objects.FindLocalQueue(key);
      const auto queue =
          local == nullptr || local->stopped ? queues_.end() : queues_.find(local->cluster_queue);
      if (queue == queues_.end()) continue;
      if (workload.is_odd) with_odd.push_back(queue->first);
      std::ranges::transform(queue->second.pending, workload.demand, queue->second.pending.begin(),
                             std::plus());
    }
  }
  // A Workload's name is its own namespace's business.
  if (!with_odd.empty())
    demand_warnings_.push_back(
        fmt::format("Workloads that ask for an unreadable or impossible amount are left out, in {}",
                    ListSome(std::move(with_odd))));
}

void QuotaTree::AddUp() {
  for (Member* member : order_ | std::views::reverse) {
    if (const QuotaOwner* own = member->own) {
      for (const auto& [key, quota] : own->quotas) member->figures[key].nominal += quota.nominal;
      for (const auto& [key, held] : own->held) member->figures[key].held = held;
      if (member->kind == Member::Kind::kClusterQueue) member->counts = own->counts;
    }
    Member* parent = member->parent;
    if (parent == nullptr) continue;
    for (const auto& [key, figures] : member->figures) {
      Figures& sum = parent->figures[key];
      sum.nominal += figures.nominal;
      sum.held = {sum.held.reserved + figures.held.reserved,
                  sum.held.admitted + figures.held.admitted,
                  sum.held.borrowed + figures.held.borrowed};
    }
    WorkloadCounts& counts = parent->counts;
    counts = {counts.pending + member->counts.pending, counts.reserving + member->counts.reserving,
              counts.admitted + member->counts.admitted};
    std::ranges::transform(parent->pending, member->pending, parent->pending.begin(), std::plus());
  }
}

void QuotaTree::FindMaxima() {
  std::map<const Figures*, Reach> reaches;
  const auto reach_of = [&](Member& member, const FlavorResource& key) -> Reach& {
    return reaches[&member.figures.at(key)];
  };
  const auto all_but_root = order_ | std::views::drop(1);
  for (Member* member : all_but_root | std::views::reverse) {
    for (const auto& [key, figures] : member->figures) {
      Reach& reach = reaches[&figures];
      reach.subtree += QuotaOf(*member, key).nominal;
      reach.kept = std::max(0.0, reach.subtree - QuotaOf(*member, key).lending_limit);
      reach_of(*member->parent, key).subtree += reach.subtree - reach.kept;
    }
  }
  for (Member* member : all_but_root) {
    for (const auto& [key, figures] : member->figures) {
      Reach& reach = reaches[&figures];
      reach.ceiling = member->parent == root_.get()
                          ? reach.subtree
                          : std::min(reach.kept + reach_of(*member->parent, key).ceiling,
                                     reach.subtree + QuotaOf(*member, key).borrowing_limit);
    }
  }
  for (Member* member : all_but_root | std::views::reverse) {
    for (auto& [key, figures] : member->figures) {
      const Reach& reach = reaches[&figures];
      if (member->kind == Member::Kind::kCohort) {
        // Beside what it can draw on, its members hold what they do not lend.
        figures.most = std::min(figures.most, reach.ceiling + figures.nominal - reach.subtree);
      } else if (member->own->quotas.contains(key)) {
        figures.most = reach.ceiling;
      }
      member->parent->figures.at(key).most += figures.most;
    }
  }
}

}  // namespace usage_adapter
