#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"

namespace usage_adapter {

// Accepts the connections of the KEDA port on a thread of its own, since gRPC sets no limit to
// them. At the limit, a newcomer takes the place of the oldest that has made no call.
class Doorman {
 public:
  // Takes a connection's descriptor, which is then the callee's to close.
  using Admit = std::function<void(int listener, int connection)>;

  // Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<Doorman>> Listen(const std::string& address, uint16_t port,
                                                         int64_t limit);
  virtual ~Doorman() = default;

  virtual uint16_t port() const = 0;
  virtual void Start(Admit admit) = 0;
  virtual void Stop() = 0;
  // `peer` is as gRPC writes it, and ends in the caller's port. Any thread may call it.
  virtual void NoteCall(std::string_view peer) = 0;
};

}  // namespace usage_adapter
