#pragma once

#include <set>
#include <string>

#include "history/reader.h"
#include "snapshots/source_snapshot.h"

namespace usage_adapter {

// Gives a source's first readings the samples that the history has from before a restart, so that a
// `window` is answered at once. For one thread.
class Refill {
 public:
  struct Options {
    std::string history{};
    std::string source{};
    absl::Duration interval{};
    absl::Duration longest_window{};
    // Otherwise its totals have begun again, and the stored ones would make them seem to fall.
    bool carries_totals = false;
  };

  // The catalogue must outlive it.
  Refill(Options options, const Catalogue& catalogue)
      : options_(std::move(options)), catalogue_(&catalogue) {}

  // A history that cannot be read only leaves the windows to fill as usual.
  void Amend(PollResult& poll, absl::Time now);

 private:
  Options options_;
  const Catalogue* catalogue_;
  std::set<std::string> filled_;
};

}  // namespace usage_adapter
