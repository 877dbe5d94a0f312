#include "base/text.h"
#include "sources/yarn/scheduler.h"

namespace usage_adapter {
namespace {

// The flat fields are older than the vector, and give only memory and vCores.
std::optional<Resources> NodeResources(Json node, const std::string& kind, const char* memory_key) {
  if (std::optional<Resources> whole = ReadResources(node[kind + "Resource"])) return whole;
  const std::optional<double> memory = node[memory_key].Number();
  if (!memory) return std::nullopt;
  Resources flat = {{"memory", *memory},
                    {"vcores", node[kind + "VirtualCores"].Number().value_or(0)}};
  if (const std::optional<double> gpus = node[kind + "GPUs"].Number()) flat["gpu"] = *gpus;
  return flat;
}

}  // namespace

JsonFields NodesFields() {
  std::vector<std::string_view> keys = ResourceKeys();
  keys.insert(keys.end(), {"nodes", "node", "id", "state", "nodeLabels", "usedResource",
                           "availableResource", "usedMemoryMB", "availMemoryMB", "usedVirtualCores",
                           "availableVirtualCores", "usedGPUs", "availableGPUs"});
  return JsonFields::AtAnyDepth(keys);
}

absl::StatusOr<NodeTotals> DecodeNodes(Json reply) {
  if (!reply.Has("nodes")) return Unavailable("the reply is not a list of nodes");
  NodeTotals totals;
  for (const Json node : ListOf(reply["nodes"]["node"])) {
    const std::string state = node["state"].String();
    if (state != "RUNNING" && state != "DECOMMISSIONING") continue;
    const std::optional<Resources> used = NodeResources(node, "used", "usedMemoryMB");
    const std::optional<Resources> available = NodeResources(node, "available", "availMemoryMB");
    if (!used || !available) {
      return Unavailable("node {} has no size", Excerpt(node["id"].String()));
    }
    const std::vector<Json> labels = ListOf(node["nodeLabels"]);
    PartitionNodes& partition = totals[PartitionNamed(labels.empty() ? "" : labels[0].String())];
    AddTo(partition.used, *used);
    AddTo(partition.total, *used);
    AddTo(partition.total, *available);
  }
  return totals;
}

absl::StatusOr<std::set<std::string>> DecodeSharedLabels(Json reply) {
  std::set<std::string> shared;
  // From Hadoop 3.5 the reply has one more wrapper.
  for (const Json label :
       ListOf((reply.Has("nodeLabelsInfo") ? reply["nodeLabelsInfo"] : reply)["nodeLabelInfo"])) {
    const Json exclusive = label["exclusivity"];
    if (exclusive.Exists() && !exclusive.IsTrue() && exclusive.String() != "true")
      shared.insert(PartitionNamed(label["name"].String()));
  }
  return shared;
}

}  // namespace usage_adapter
