#include <algorithm>

#include "base/text.h"
#include "query/queues/queues.h"

namespace usage_adapter {
namespace {

using Rows = std::vector<const QueueSeries*>;

// The queues that a term's values name, by full path or by a short name that is unique.
absl::StatusOr<std::vector<std::string>> Resolve(const Requirement& term, const QueueTree& queues) {
  std::vector<std::string> paths;
  for (const std::string& name : term.values) {
    if (queues.contains(name)) {
      paths.push_back(name);
      continue;
    }
    std::vector<std::string> found;
    for (const auto& [path, leaf] : queues) {
      const std::string spelling = SelectorSpelling(path);
      if (spelling == name || IsShortNameOf(name, spelling)) found.emplace_back(path);
    }
    if (found.size() > 1) {
      return BadRequest("several queues are named {}; give the full path of one: {}", name,
                        ListSome(found));
    }
    paths.insert(paths.end(), found.begin(), found.end());
  }
  return paths;
}

absl::StatusOr<QueueTree> QueuesOf(const Plan& plan, std::span<const QueueSeries> all) {
  QueueTree tree;
  for (const QueueSeries& series : all) {
    if (series.key.cohort.empty()) tree.emplace_hint(tree.end(), series.key.queue, series.leaf);
  }
  std::vector<Requirement> terms;
  for (const auto& [key, term] : plan.filters) {
    if (key.field == Field::kQueue) terms.push_back(term);
  }
  ASSIGN_OR_RETURN(
      QueueTree selected,
      SelectQueues(terms,
                   plan.GroupsBy(Field::kQueue) || (terms.empty() && plan.Mentions(Field::kCohort)),
                   tree));
  if (!selected.empty()) return selected;
  std::vector<std::string> paths;
  for (const auto& [path, leaf] : tree) paths.push_back(SelectorSpelling(path));
  return NotFound("no queue matches the selector. The queues are {}", ListSome(paths));
}

// Keeps the rows whose `part` satisfies the terms on `key`.
absl::Status Narrow(const Plan& plan, Field field, std::string_view key,
                    SharedString QueueKey::* part, Rows& rows) {
  std::vector<std::string> existing;
  std::erase_if(rows, [&](const QueueSeries* row) {
    const std::string& value = row->key.*part;
    if (!value.empty()) existing.push_back(SelectorSpelling(value));
    return value.empty() || !plan.Admits(field, value);
  });
  if (!rows.empty()) return absl::OkStatus();
  if (existing.empty()) {
    return NotFound("the scheduler does not give {0} for each {1}; remove {1} from the selector",
                    plan.metric->name, key);
  }
  if (plan.metric->scope == Scope::kShare) {
    return NotFound("no {} matches the selector. The share tree has {}", key, ListSome(existing));
  }
  return NotFound("no {} of the selected queues matches the selector. They have {}", key,
                  ListSome(existing));
}

// Whether a queue or a cohort that is under these satisfies the terms on `cohort`.
bool IsUnder(const Plan& plan, const SharedString& cohorts) {
  const std::vector<std::string> names = Split(cohorts, '/');
  const std::vector<std::string_view> held(names.begin(), names.end());
  return std::ranges::all_of(plan.filters, [&](const Filter& filter) {
    return filter.key.field != Field::kCohort || filter.requirement.Accepts(held);
  });
}

// Naming cohorts selects their own figures, as `by=cohort` does. Any other term on them, or one
// beside `queue`, chooses among the queues.
bool IsOfCohorts(const Plan& plan) {
  const auto on_cohort = [](const Filter& filter) { return filter.key.field == Field::kCohort; };
  const auto other_than_names = [&](const Filter& filter) {
    return on_cohort(filter) && filter.requirement.op != Operator::kIn;
  };
  if (!plan.Mentions(Field::kCohort) || plan.Mentions(Field::kQueue)) return false;
  return plan.GroupsBy(Field::kCohort) || std::ranges::none_of(plan.filters, other_than_names);
}

absl::Status NoCohortMatches(const Plan& plan, std::span<const QueueSeries> all) {
  std::vector<std::string> names;
  for (const QueueSeries& series : all) {
    if (!series.key.cohort.empty()) names.push_back(series.key.cohort);
  }
  if (names.empty())
    return NotFound("the scheduler has no cohort; remove cohort from the selector");
  return NotFound("{} the selector's cohort. The cohorts are {}",
                  plan.Mentions(Field::kQueue) ? "none of those queues is in" : "nothing matches",
                  ListSome(names));
}

// An HPA names one queue by its full path, and then no other queue's rows need be looked at.
std::span<const QueueSeries> Candidates(const Plan& plan, std::span<const QueueSeries> all) {
  const auto on_queue = [](const Filter& filter) { return filter.key.field == Field::kQueue; };
  if (plan.GroupsBy(Field::kQueue) || std::ranges::count_if(plan.filters, on_queue) != 1)
    return all;
  const Requirement& term = std::ranges::find_if(plan.filters, on_queue)->requirement;
  if (!term.IsEquality()) return all;
  using Place = std::pair<std::string_view, std::string_view>;
  const std::span<const QueueSeries> named = std::ranges::equal_range(
      all, Place("", term.values[0]), {},
      [](const QueueSeries& series) { return Place(series.key.cohort, series.key.queue); });
  return named.empty() ? all : named;
}

absl::StatusOr<Rows> SelectQueuesOrCohorts(const Plan& plan, std::span<const QueueSeries> all) {
  Rows rows;
  if (IsOfCohorts(plan)) {
    // A cohort's figure already holds those of the cohorts under it.
    const bool adds = plan.reducer == kSum && !plan.GroupsBy(Field::kCohort);
    for (const QueueSeries& series : all) {
      if (series.key.cohort.empty() || !plan.Admits(Field::kCohort, series.key.cohort)) continue;
      if (!adds || !IsUnder(plan, series.cohorts)) rows.push_back(&series);
    }
  } else {
    if (plan.GroupsBy(Field::kCohort))
      return BadRequest(
          "by=cohort gives cohorts' own figures, so it takes no queue; write cohort=NAME,by=queue "
          "for a cohort's queues");
    const std::span<const QueueSeries> candidates = Candidates(plan, all);
    ASSIGN_OR_RETURN(const QueueTree queues, QueuesOf(plan, candidates));
    const bool by_membership = plan.Mentions(Field::kCohort);
    for (const QueueSeries& series : candidates) {
      if (queues.contains(series.key.queue) && (!by_membership || IsUnder(plan, series.cohorts)))
        rows.push_back(&series);
    }
  }
  if (rows.empty()) return NoCohortMatches(plan, all);
  return rows;
}

// Users, unless the selector speaks of projects; what both have in common, if it speaks of both.
absl::StatusOr<Rows> SelectShares(const Plan& plan, std::span<const QueueSeries> all) {
  const bool projects = plan.Mentions(Field::kProject);
  const bool users = plan.Mentions(Field::kUser) || !projects;
  Rows rows;
  for (const QueueSeries& series : all) {
    if (series.key.user.empty() != users && series.key.project.empty() != projects) {
      rows.push_back(&series);
    }
  }
  if (rows.empty()) return NotFound("the share tree has no {}", projects ? "such project" : "user");
  if (users) RETURN_IF_ERROR(Narrow(plan, Field::kUser, "user", &QueueKey::user, rows));
  if (projects) RETURN_IF_ERROR(Narrow(plan, Field::kProject, "project", &QueueKey::project, rows));
  return rows;
}

}  // namespace

absl::StatusOr<QueueTree> SelectQueues(std::span<const Requirement> terms, bool by_queue,
                                       const QueueTree& all) {
  QueueTree queues = all;
  bool named = false;
  for (const Requirement& term : terms) {
    if (term.op == Operator::kExists) continue;
    ASSIGN_OR_RETURN(const std::vector<std::string> paths, Resolve(term, all));
    const bool excludes = term.op == Operator::kNotIn;
    named = named || !excludes;
    std::erase_if(queues, [&](const auto& queue) {
      return excludes == std::ranges::any_of(paths, [&](const std::string& path) {
               // A parent's figure holds those of its children, so it goes when one of them does.
               if (excludes) return IsWithin(queue.first, path) || IsWithin(path, queue.first);
               return by_queue ? IsWithin(queue.first, path) : queue.first == path;
             });
    });
  }
  if (by_queue || !named) {
    const bool leaves = by_queue || !terms.empty();
    std::erase_if(queues, [&](const auto& queue) {
      return leaves ? !queue.second : queue.first != kRootQueue;
    });
  }
  return queues;
}

absl::StatusOr<std::vector<const QueueSeries*>> SelectSeries(const Plan& plan,
                                                             std::span<const QueueSeries> all) {
  if (plan.metric->scope == Scope::kShare) return SelectShares(plan, all);
  ASSIGN_OR_RETURN(Rows rows, SelectQueuesOrCohorts(plan, all));
  if (plan.Mentions(Field::kPartition)) {
    RETURN_IF_ERROR(Narrow(plan, Field::kPartition, "partition", &QueueKey::partition, rows));
  }
  const auto of_one_resource = [](const QueueSeries* row) { return !row->key.resource.empty(); };
  // Where nothing has a value there are no resources, and the reason is the better error.
  const auto informs = [&](const QueueSeries* row) {
    return of_one_resource(row) || row->missing.ok();
  };
  if (plan.Mentions(Field::kResource) && std::ranges::any_of(rows, informs)) {
    RETURN_IF_ERROR(Narrow(plan, Field::kResource, "resource", &QueueKey::resource, rows));
  } else {
    std::erase_if(rows, of_one_resource);
  }
  return rows;
}

}  // namespace usage_adapter
