#include "base/shared_string.h"

#include <array>
#include <set>

#include "base/mutex.h"

namespace usage_adapter {

// Many small trees: one hash table would stall requests each time that it grew, and one tree would
// make a large cluster's poll dearer for each GPU.
struct SharedString::Pool {
  struct ByText {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
    static std::string_view Of(const Entry& entry) { return entry.text; }
    static std::string_view Of(std::string_view text) { return text; }
    bool operator()(const auto& a, const auto& b) const { return Of(a) < Of(b); }
  };

  using Pools = std::array<Pool, 2048>;

  // Never destroyed, since static objects may hold strings.
  static Pools& All() {
    static Pools& pools = *new Pools;
    return pools;
  }
  static Pool& For(std::string_view text) {
    return All().at(std::hash<std::string_view>{}(text) % All().size());
  }

  Mutex mutex;
  std::set<Entry, ByText> entries ABSL_GUARDED_BY(mutex);
};

SharedString::SharedString(std::string_view text) {
  if (text.empty()) return;
  Pool& pool = Pool::For(text);
  MutexLock lock(pool.mutex);
  auto found = pool.entries.lower_bound(text);
  if (found == pool.entries.end() || found->text != text) {
    found = pool.entries.emplace_hint(found, text);
  }
  entry_ = &*found;
  ++entry_->copies;
}

void SharedString::Release() {
  for (size_t copies = entry_->copies; copies > 1;) {
    if (entry_->copies.compare_exchange_weak(copies, copies - 1)) return;
  }
  // The last copy goes under the lock, since another thread may be about to find the text.
  Pool& pool = Pool::For(entry_->text);
  MutexLock lock(pool.mutex);
  if (--entry_->copies == 0) pool.entries.erase(pool.entries.find(*entry_));
}

size_t SharedString::Count() {
  size_t count = 0;
  for (Pool& pool : Pool::All()) {
    MutexLock lock(pool.mutex);
    count += pool.entries.size();
  }
  return count;
}

}  // namespace usage_adapter
