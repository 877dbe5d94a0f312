// Every HTTP call that the adapter makes, on libcurl: to sources, the API server and Google's token
// servers. Calls block, so they are for pollers, watches and workers, and never for the thread that
// serves requests.

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <absl/time/time.h>

#include "base/mutex.h"
#include "base/status.h"

namespace usage_adapter {

// All in PEM. With no `ca`, the system's roots are trusted.
struct ClientTls {
  std::string ca{};
  std::string certificate{};
  std::string key{};
  // The name to verify, where it is not the URL's host.
  std::string server_name{};
  bool skip_verification = false;
};

// The keys with which Amazon's services want each request signed.
struct AwsSigning {
  std::string region{};
  std::string service{};
  std::string key_id{};
  std::string secret{};
};

struct HttpCall {
  std::string url{};
  // Each "Name: value".
  std::vector<std::string> headers{};
  // A body makes it a POST.
  std::optional<std::string> body{};
  // Replaces GET or POST.
  std::string method{};
  absl::Duration timeout = absl::Seconds(30);
  // Counted after decompression.
  size_t max_reply_bytes = size_t{1} << 20;
  // The setting that raises it, if there is one.
  std::string limit_name{};
  ClientTls tls{};
  // An error may quote what the server sent, such as the names in its certificate.
  bool quotes_server = true;
  // It leaves its connection open for the next call.
  bool keeps_connection = true;
  // The URL's query must then be sorted and fully escaped, which libcurl does not see to.
  std::optional<AwsSigning> aws{};
  // Absent follows the environment, except to loopback. "" means none.
  std::optional<std::string> proxy{};
  // Streams a 200 reply: called with the bytes so far, from which it removes those that it has
  // used, as they come and several times in its first second. An error ends the call.
  std::function<absl::Status(std::string&)> on_data{};
  // Takes a 200 reply piece by piece, so that no body is kept. An error ends the call.
  std::function<absl::Status(std::string_view)> on_chunk{};
};

struct HttpReply {
  int status = 0;
  std::string body{};
  std::optional<absl::Time> last_modified{};
  std::string content_type{};
  // Zero if the server does not say.
  absl::Duration retry_after{};
  // It has a length, chunks or a gzip trailer. Otherwise only the connection's close ends it, and a
  // cut goes unseen.
  bool framed = true;
};

// Numbered calls, many at once. The functions run on the sender's thread, the last two once for
// each call.
struct HttpBatch {
  // The call to begin now, or nothing until another has ended.
  std::function<std::optional<size_t>()> next{};
  std::function<absl::StatusOr<HttpCall>(size_t)> make_call{};
  std::function<void(size_t, absl::StatusOr<HttpReply>)> on_end{};
};

// Makes blocking calls and keeps their connections open. Any thread may call it.
// Redirects are not followed, so credentials go only where they were sent.
class HttpClient {
 public:
  HttpClient();
  ~HttpClient();

  // Any HTTP status is a reply. An error means that no whole reply came.
  absl::StatusOr<HttpReply> Send(const HttpCall& call, const std::stop_token& stop = {});
  // Returns when all have ended.
  void SendAll(const HttpBatch& batch, const std::stop_token& stop);

 private:
  class Session;

  Mutex mutex_;
  std::vector<std::unique_ptr<Session>> idle_ ABSL_GUARDED_BY(mutex_);
};

// Whether it is an IP address, and not a link-local one such as a cloud's metadata server has.
bool IsOrdinaryIp(const std::string& text);

// Makes text safe as one path segment, query value or form value.
std::string UrlEscape(std::string_view text);
std::string UrlUnescape(std::string_view text);
// A query or a form, sorted and fully escaped.
std::string FormOf(const std::map<std::string, std::string>& fields);

// An IPv6 host keeps its brackets. A URL with no scheme is read as HTTP.
absl::StatusOr<std::string> HostOf(const std::string& url);
absl::StatusOr<std::string> WithHost(const std::string& url, const std::string& host);

// "localhost", or a loopback address with or without brackets.
bool IsLoopback(const std::string& host);

// Each may be empty, for the Kerberos library's default: the ticket that kinit got.
struct KerberosLogin {
  std::string principal{};
  std::string keytab{};
};

// A single-use `Authorization` header for the service HTTP/`host`. Tickets are cached in memory and
// renewed from the keytab. curl's own SPNEGO knows one login a process, and sources may differ.
absl::StatusOr<std::string> NegotiateHeader(const KerberosLogin& login, const std::string& host);

}  // namespace usage_adapter
