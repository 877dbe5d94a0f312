#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"

namespace usage_adapter {

class ClientCertificate;

// Names may repeat.
using NamedValues = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  // Fills in `path` and `query` from what follows the method.
  absl::Status SetTarget(std::string_view target);

  std::vector<std::string> QueryValues(std::string_view name) const;
  // Ignores the name's case.
  std::vector<std::string> HeaderValues(std::string_view name) const;

  std::string method = "GET";
  // Decoded segments, without empty ones.
  std::vector<std::string> path{};
  // No segment was empty or held a slash, so other servers divide the path as we do.
  bool path_is_plain = true;
  NamedValues query{};
  NamedValues headers{};
  // Null if the client sent none. Not yet verified.
  std::shared_ptr<ClientCertificate> certificate{};
};

struct HttpResponse {
  int status = 200;
  std::string body{};
  std::string content_type = "application/json";
  NamedValues headers{};
  // At the connection limit, strangers' connections are closed before this one.
  bool authenticated = false;
};

// To be called once, at any time and from any thread.
using Responder = std::function<void(HttpResponse)>;

// Runs on the server's one thread, so it must never block.
using HttpHandler = std::function<void(const HttpRequest&, Responder)>;

}  // namespace usage_adapter
