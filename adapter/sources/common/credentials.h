#pragma once

#include <memory>
#include <stop_token>

#include "config/config_section.h"
#include "http/client/http_client.h"
#include "os/clock.h"

namespace usage_adapter {

// Credentials that a cloud hands out for a while. For one thread.
class CloudCredentials {
 public:
  // Reads the keys `google`, `credentialsFile`, `sigv4` and `azure` of a source's `auth`. Null if
  // it has none of them. It contacts nothing.
  static std::unique_ptr<CloudCredentials> Read(ConfigSection auth, const Clock& clock,
                                                absl::Duration timeout);

  virtual ~CloudCredentials() = default;

  // Adds them to `call`, fetching new ones first if need be.
  virtual absl::Status Apply(HttpCall& call, const std::stop_token& stop) = 0;
  // For when the service has refused them.
  virtual void Forget() = 0;
};

}  // namespace usage_adapter
