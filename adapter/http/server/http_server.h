// The server of the API port and the ops port, on Boost.Beast. It sees to connections, TLS and the
// limits on both, and hands each request to a handler as a plain HttpRequest. It knows no route,
// and one thread serves each port.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <absl/time/time.h>

#include "http/server/message.h"

namespace usage_adapter {

class ServingCertificate;

struct HttpLimits {
  // The request line counts too. This is Kubernetes' own limit, which a caller in many groups
  // needs.
  int64_t header_bytes = int64_t{1} << 20;
  int64_t connections = 1024;
  // For the handshake and the first request's headers together, then for each later request's
  // headers, and for the client to take each reply.
  absl::Duration header_timeout = absl::Seconds(10);
  absl::Duration idle_timeout = absl::Seconds(120);
};

struct HttpServerOptions {
  std::string address = "127.0.0.1";
  // 0 picks a free one.
  uint16_t port = 0;
  // Null for plain HTTP. It must outlive the server.
  const ServingCertificate* certificate = nullptr;
  HttpLimits limits{};
  HttpHandler handler{};
  // Words the server's own refusals.
  std::function<HttpResponse(int status, std::string_view message)> refusal{};
};

// HTTP/1.1 with keep-alive, on a thread of its own. It reads no request bodies.
// Destroying it cuts off whatever is still open.
class HttpServer {
 public:
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(HttpServerOptions options);
  virtual ~HttpServer() = default;

  // Such as "https://127.0.0.1:10250".
  virtual std::string Url() const = 0;
  // Each reply from now on closes its connection, which moves clients to other replicas.
  virtual void EndKeepAlive() = 0;
  // Stops accepting and waits for requests under way. False if some outlast `timeout`.
  virtual bool Drain(absl::Duration timeout) = 0;
};

}  // namespace usage_adapter
