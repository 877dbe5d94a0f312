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
  for (const QueueSeries& series : all)
    tree.emplace_hint(tree.end(), series.key.queue, series.leaf);
  std::vector<Requirement> terms;
  for (const auto& [key, term] : plan.filters) {
    if (key.field == Field::kQueue) terms.push_back(term);
  }
  ASSIGN_OR_RETURN(QueueTree selected, SelectQueues(terms, plan.GroupsBy(Field::kQueue), tree));
  if (!selected.empty()) return selected;
  std::vector<std::string> paths;
  for (const auto& [path, leaf] : tree) paths.push_back(SelectorSpelling(path));
  return NotFound("no queue matches the selector. The queues are {}", ListSome(paths));
}

// Keeps the rows whose `part` satisfies the terms on `key`.
absl::Status Narrow(const Plan& plan, Field field, std::string_view key,
                    std::string QueueKey::* part, Rows& rows) {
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
  ASSIGN_OR_RETURN(const QueueTree queues, QueuesOf(plan, all));
  Rows rows;
  for (const QueueSeries& series : all) {
    if (queues.contains(series.key.queue)) rows.push_back(&series);
  }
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
