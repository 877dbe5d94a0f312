#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "model/share_usage.h"
#include "model/timeline.h"

namespace usage_adapter {

// Adds up jobs as the scheduler does: weighted, spread evenly over their runs, and decayed to one
// moment. Its size depends on the users and the windows, not on the jobs.
class ShareLedger {
 public:
  struct Usage {
    void Add(const Usage& more) {
      raw += more.raw;
      decayed += more.decayed;
    }

    double raw = 0;
    double decayed = 0;
  };

  struct Account {
    void Add(const Account& more);
    Usage Total() const;

    // Not weighted.
    UsageAmounts amounts{};
    // The first is all the time before the windows.
    std::vector<Usage> windows{};
  };

  // By user and project.
  using Accounts = std::map<std::pair<std::string, std::string>, Account>;

  // `edges` are the windows'. The last is the moment to decay to; what is later does not count.
  ShareLedger(const ShareSettings& settings, const std::vector<Millis>& edges);

  void Add(const JobUsage& job);
  Accounts TakeAccounts();

 private:
  // The kinds of usage that decay alike.
  struct Component {
    // Per second; 0 for no decay.
    double rate = 0;
    UsageAmounts weights{};
  };

  // Books `part` of a job, which was used evenly over [from, to].
  void Book(const JobUsage& job, double part, double from, double to, Usage& usage) const;

  std::vector<Component> components_;
  // In seconds.
  std::vector<double> edges_;
  // By user, and then by project.
  absl::flat_hash_map<std::string, absl::flat_hash_map<std::string, Account>> accounts_;
};

}  // namespace usage_adapter
