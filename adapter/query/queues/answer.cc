#include <algorithm>
#include <set>

#include "query/query.h"
#include "query/queues/queues.h"

namespace usage_adapter {
namespace {

ItemLabels LabelsOf(const QueueRow& row) {
  ItemLabels labels = row.key->ToLabels();
  labels["source"] = row.source->name;
  return labels;
}

ItemLabels SharedLabels(const std::vector<QueueRow>& rows) {
  ItemLabels shared = LabelsOf(rows.front());
  for (const QueueRow& row : rows) {
    ItemLabels labels = LabelsOf(row);
    std::erase_if(shared, [&](const auto& label) { return labels[label.first] != label.second; });
  }
  return shared;
}

void TraceHeldByParent(const QueueRow& row, Trace& trace) {
  for (Trace::Queue& queue : trace.queues) {
    if (queue.source != row.source->name || queue.key != *row.key) continue;
    queue.left_out = "its parent's figure already holds it";
  }
}

// A parent's figure already holds its children's.
void DropDescendants(std::vector<QueueRow>& rows, Trace* trace) {
  std::set<std::pair<std::string_view, std::string_view>> present;
  for (const QueueRow& row : rows) present.emplace(row.key->queue, row.key->partition);
  std::erase_if(rows, [&](const QueueRow& row) {
    for (std::string_view path = ParentOf(row.key->queue); !path.empty(); path = ParentOf(path)) {
      if (!present.contains({path, row.key->partition})) continue;
      if (trace != nullptr) TraceHeldByParent(row, *trace);
      return true;
    }
    return false;
  });
}

}  // namespace

absl::StatusOr<Answer> AnswerForQueues(const Plan& plan, const World& world, Trace* trace) {
  Answer answer;
  ASSIGN_OR_RETURN(const std::vector<QueueRow> all,
                   GatherQueueRows(plan, world, answer.warnings, trace));
  std::map<ItemLabels, std::vector<QueueRow>> groups;
  for (const QueueRow& row : all) {
    ItemLabels group = LabelsOf(row);
    std::erase_if(group, [&](const auto& label) {
      return std::ranges::count(plan.by, label.first, &SelectorKey::name) == 0;
    });
    groups[group].push_back(row);
  }

  for (auto& [group, rows] : groups) {
    if (plan.reducer == kSum) DropDescendants(rows, trace);
    std::vector<double> values(rows.size());
    std::ranges::transform(rows, values.begin(),
                           [](const QueueRow& row) { return row.sample.value; });
    answer.items.push_back(
        Reduce(plan, SharedLabels(rows), rows.front().sample.time, values, trace));
  }
  return answer;
}

}  // namespace usage_adapter
