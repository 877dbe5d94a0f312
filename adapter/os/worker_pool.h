#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <stop_token>
#include <thread>
#include <vector>

#include "base/mutex.h"

namespace usage_adapter {

// A few threads behind a bounded queue. Destroying it stops running jobs and drops waiting ones.
class WorkerPool {
 public:
  using Job = std::function<void(const std::stop_token&)>;

  WorkerPool(int threads, size_t max_waiting);
  ~WorkerPool();

  // Returns false if the queue is full. Any thread may call it.
  bool TrySubmit(Job job);

 private:
  void Work(const std::stop_token& stop);

  const size_t max_waiting_;
  Mutex mutex_;
  std::condition_variable_any submitted_;
  std::deque<Job> waiting_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::jthread> threads_;
};

}  // namespace usage_adapter
