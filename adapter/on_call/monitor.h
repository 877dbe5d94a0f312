#pragma once

#include <functional>
#include <thread>
#include <vector>

#include "on_call/announcer.h"
#include "router/router.h"
#include "telemetry/own_metrics.h"

namespace usage_adapter {

// Keeps the status board current, and has its changes announced, from construction on.
class Monitor {
 public:
  using OnPass = std::function<void(const StatusBoard::Rows& rows)>;

  // It calls `clientele` before each pass and `on_pass`, if that is given, after it, from its own
  // thread.
  Monitor(const Clock& clock, KubeApi& api, const Router& router, StatusBoard& board,
          std::function<Clientele()> clientele, OnPass on_pass = {});

  // The figures for /metrics. Only `each_hpa` names any.
  std::vector<Observation> Observe(bool each_hpa) const;

 private:
  const Clock& clock_;
  const StatusBoard& board_;
  EventWriter events_;
  std::jthread thread_;
};

}  // namespace usage_adapter
