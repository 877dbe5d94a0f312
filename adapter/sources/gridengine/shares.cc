#include <algorithm>
#include <set>

#include "base/text.h"
#include "sources/gridengine/decoders.h"

namespace usage_adapter {
namespace {

struct Share {
  void Add(const ShareNode& node) {
    usage += node.usage.value_or(0);
    entitlement += node.entitlement.value_or(0);
  }

  double usage = 0;
  double entitlement = 0;
};

// A user's rows are parts of one whole, so they add up. A project's own row already holds all that
// is under it; where -x has left it out, the leaves add up to it.
std::map<QueueKey, Share> SharesByKey(const std::vector<ShareNode>& nodes) {
  std::map<QueueKey, Share> shares;
  // Rows come parents first.
  std::map<std::string, const ShareNode*> last_counted;
  for (const ShareNode& node : nodes) {
    if (!node.user.empty()) {
      shares[{.user = node.user}].Add(node);
      shares[{.user = node.user, .project = node.project.empty() ? "NONE" : node.project}].Add(
          node);
    }
    if (node.project.empty()) continue;
    const ShareNode*& above = last_counted[node.project];
    const bool within =
        above != nullptr && above->user.empty() &&
        (node.path.empty() || node.path.starts_with(above->path + "/") || above->path == "/");
    if (within) continue;
    shares[{.project = node.project}].Add(node);
    above = &node;
  }
  return shares;
}

// The tool never prints the root's name, but a root named `default` hands each user its own shares.
bool RootSeemsNamedDefault(const std::vector<ShareNode>& nodes) {
  const auto is_copy = [&](const ShareNode& node) {
    return node.path == "/" + node.user && node.shares == nodes[0].shares;
  };
  return nodes.size() > 1 && nodes[0].path == "/" && std::ranges::all_of(nodes, is_copy);
}

// A node's children share out its entitlement, so a shortfall means that rows are missing. Where
// all of them have 0 shares they get nothing, and nothing can be told.
absl::Status CheckWhole(const std::vector<ShareNode>& nodes) {
  std::map<std::string, double> of_children;
  for (const ShareNode& node : nodes) {
    if (node.path.size() < 2) continue;
    of_children[node.path.substr(0, std::max<size_t>(node.path.rfind('/'), 1))] +=
        node.entitlement.value_or(0);
  }
  // Each is printed to six decimals.
  const double slack = 1e-6 * static_cast<double>(nodes.size());
  std::set<std::string> projects = {""};
  for (const ShareNode& node : nodes) {
    // Only a user's node, and a project's first, has usage of its own.
    const bool only_sums =
        !projects.insert(node.project).second && node.user.empty() && !node.path.empty();
    const auto children = of_children.find(node.path);
    if (children == of_children.end()
            ? only_sums && node.usage.value_or(0) > 0
            : children->second > 0 && children->second < node.entitlement.value_or(0) - slack) {
      return Unavailable("it is cut off, since rows under {} are missing", Excerpt(node.path, 100));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<QueueReadings> DecodeShares(std::string_view text) {
  ASSIGN_OR_RETURN(const std::vector<ShareNode> nodes, ParseShareTable(text));
  RETURN_IF_ERROR(CheckWhole(nodes));
  QueueReading usage{.time = nodes[0].time.value_or(absl::UnixEpoch())};
  if (RootSeemsNamedDefault(nodes)) {
    usage.warnings.emplace_back(
        "if the share tree's root is named default, its jobs get no share tickets; give the tree a "
        "root named Root with one child named default");
  }
  QueueReading entitlement = usage;
  QueueReading ratio = usage;
  for (const auto& [key, share] : SharesByKey(nodes)) {
    usage.values.push_back({key, false, std::min(100 * share.usage, 100.0)});
    entitlement.values.push_back({key, false, std::min(100 * share.entitlement, 100.0)});
    ratio.values.push_back({key, false, NotFound("the share tree grants it nothing")});
    if (share.entitlement > 0) ratio.values.back().value = 100 * share.usage / share.entitlement;
  }
  QueueReadings readings = {{"share_usage", usage},
                            {"share_entitlement", entitlement},
                            {"share_usage_of_entitlement", ratio}};
  if (!nodes[0].usage) {
    readings["share_usage"] = readings["share_usage_of_entitlement"] =
        NotFound("it has no actual_share column");
  }
  if (!nodes[0].entitlement) {
    readings["share_entitlement"] = readings["share_usage_of_entitlement"] =
        NotFound("it has no total% column");
  }
  return readings;
}

}  // namespace usage_adapter
