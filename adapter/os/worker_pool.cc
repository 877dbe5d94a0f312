#include "os/worker_pool.h"

namespace usage_adapter {

WorkerPool::WorkerPool(int threads, size_t max_waiting) : max_waiting_(max_waiting) {
  for (int i = 0; i < threads; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
  }
}

WorkerPool::~WorkerPool() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

bool WorkerPool::TrySubmit(Job job) {
  MutexLock lock(mutex_);
  if (waiting_.size() >= max_waiting_) return false;
  waiting_.push_back(std::move(job));
  submitted_.notify_one();
  return true;
}

void WorkerPool::Work(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    MutexLock lock(mutex_);
    if (!submitted_.wait(lock, stop, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
          return !waiting_.empty();
        }))
      return;
    const Job job = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    job(stop);
  }
}

}  // namespace usage_adapter
