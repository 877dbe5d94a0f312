#include "model/queues.h"

namespace usage_adapter {

std::string_view ParentOf(std::string_view queue) {
  if (queue == kRootQueue) return "";
  return IsQueuePath(queue) ? queue.substr(0, queue.rfind('.')) : kRootQueue;
}

bool IsWithin(std::string_view queue, std::string_view ancestor) {
  while (!queue.empty() && queue != ancestor) queue = ParentOf(queue);
  return !queue.empty();
}

bool IsQueuePath(std::string_view queue) { return queue.substr(0, queue.find('.')) == kRootQueue; }

bool IsShortNameOf(std::string_view name, std::string_view queue) {
  return IsQueuePath(queue) && queue.size() > name.size() && queue.ends_with(name) &&
         queue[queue.size() - name.size() - 1] == '.';
}

std::string FlatQueueName(std::string_view name) {
  return (IsQueuePath(name) ? "queue." : "") + std::string(name);
}

void MarkParents(QueueTree& tree) {
  for (const auto& [path, leaf] : tree) {
    for (std::string_view above = ParentOf(path); !above.empty(); above = ParentOf(above)) {
      if (const auto parent = tree.find(above); parent != tree.end()) parent->second = false;
    }
  }
}

}  // namespace usage_adapter
