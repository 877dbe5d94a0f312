#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "model/timeline.h"

namespace usage_adapter {

// One series' word, on one day, on who had a GPU and how busy it was. It is plain, so that it can
// wait in a Spool.
struct GpuClaim {
  enum class Kind : uint8_t {
    // The pod's own part of the GPU.
    kOwnShare,
    kWholeDevice,
    // An import, or format 1, does not say which of those it is.
    kUnmarked,
    // The node's view of the GPU, which counts while no pod has it.
    kNode,
    // A named GPU of the workload. A series that names none may be of the same one, and so gives
    // way.
    kCover,
    // The value is the number of GPUs that the pod holds.
    kNoData,
  };

  int64_t series = 0;
  Millis from = 0;
  Millis to = 0;
  // These two are hashes.
  size_t device = 0;
  size_t pod = 0;
  // The part of a physical GPU, which is less than 1 for a MIG instance.
  double size = 1;
  // Of a whole GPU for an hour, or negative if there is none.
  double price = -1;
  Kind kind = Kind::kUnmarked;
  // It belongs to the row in hand. The others only bear on its charges.
  bool is_charged = false;
};

// What a claim is charged for a stretch of time, in GPUs.
struct GpuCharge {
  Millis from = 0;
  Millis to = 0;
  double held = 0;
  double busy = 0;
  double peak = 0;
};

// Charges the claims on one device, of which the earlier are the more trusted. `timelines` has
// their samples. Pods that have it at once each pay for their own work and an equal part of its
// idle time, so that the device is paid for exactly once.
void ChargeDevice(std::span<const GpuClaim> claims, std::span<const Timeline> timelines,
                  absl::FunctionRef<void(const GpuClaim&, const GpuCharge&)> charge);

}  // namespace usage_adapter
