#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "model/queues.h"

namespace usage_adapter {

// Finds a tree's queues by the ends of their paths, without trying each. The tree must outlive it.
class ShortNames {
 public:
  explicit ShortNames(const QueueTree& tree) {
    for (const QueueTree::value_type& queue : tree)
      by_last_part_.emplace(LastPartOf(queue.first), &queue);
  }

  // In the order of their paths.
  std::vector<const QueueTree::value_type*> Find(std::string_view name) const {
    std::vector<const QueueTree::value_type*> found;
    for (auto [next, end] = by_last_part_.equal_range(LastPartOf(name)); next != end; ++next) {
      if (IsShortNameOf(name, next->second->first)) found.push_back(next->second);
    }
    return found;
  }

 private:
  static std::string_view LastPartOf(std::string_view path) {
    return path.substr(path.rfind('.') + 1);
  }

  std::multimap<std::string_view, const QueueTree::value_type*> by_last_part_;
};

}  // namespace usage_adapter
