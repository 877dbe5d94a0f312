#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include <absl/base/thread_annotations.h>

namespace usage_adapter {

// A std::mutex that Clang's thread-safety analysis can follow, so that the linter checks each
// ABSL_GUARDED_BY. Abseil's own would be invisible to ThreadSanitizer in Debian's build.
class ABSL_LOCKABLE Mutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : lock_(mutex) {}
  ~MutexLock() ABSL_UNLOCK_FUNCTION() {}

  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { lock_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { lock_.unlock(); }

 private:
  std::unique_lock<Mutex> lock_;
};

// The latest version of an immutable value, which one thread replaces while others read it.
template <typename T>
class Published {
 public:
  explicit Published(T initial = {}) : value_(std::make_shared<const T>(std::move(initial))) {}

  // Never null.
  std::shared_ptr<const T> Get() const {
    MutexLock lock(mutex_);
    return value_;
  }

  // The old version is freed after the lock is released, so readers never wait for that.
  void Set(T value) {
    auto next = std::make_shared<const T>(std::move(value));
    MutexLock lock(mutex_);
    value_.swap(next);
  }

 private:
  mutable Mutex mutex_;
  std::shared_ptr<const T> value_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace usage_adapter
