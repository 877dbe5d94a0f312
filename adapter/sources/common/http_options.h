#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "config/config_section.h"
#include "http/client/http_client.h"

namespace usage_adapter {

// Records a problem at `key` unless `url` is one to which paths can be added.
inline void CheckServerUrl(ConfigSection& section, std::string_view key, const std::string& url,
                           std::string_view example) {
  // The URL is not repeated in the message, since it may hold a password.
  if (url.find_first_of("@?#") != std::string::npos) {
    section.Refuse(key,
                   "a URL may have no user, password or query; credentials go under auth, and "
                   "Prometheus's parameters under params");
  } else if (!(url.starts_with("http://") || url.starts_with("https://")) || !HostOf(url).ok()) {
    section.Refuse(key, fmt::format("expected URLs such as {}, not \"{}\"", example, Excerpt(url)));
  }
}

// A source's `tls` section.
struct TlsFiles {
  static TlsFiles Read(ConfigSection section);

  // Reads the files as they are now, so that a source follows their renewal.
  absl::StatusOr<ClientTls> Load() const;

  std::string ca_file{};
  std::string certificate_file{};
  std::string key_file{};
  std::string server_name{};
};

// The `auth` section of a source that speaks HTTP.
struct HttpAuth {
  static HttpAuth Read(ConfigSection section);

  // Adds credentials to a call that has its URL. Files are read each time, to follow their renewal.
  // No cookie is kept, so each server is authenticated to on its own.
  absl::Status Apply(HttpCall& call) const;

  std::string bearer_token_file{};
  // Without a password file it is not sent here: what a bare name means is up to the source.
  std::string username{};
  std::string password_file{};
  std::optional<KerberosLogin> kerberos{};
};

// How a source that asks servers for their metrics makes each call: its `tls`, `auth` and
// `headers`.
struct HttpOptions {
  static HttpOptions Read(ConfigSection& section, ConfigSection auth);

  // `loaded` is from tls.Load(), which one poll need call only once.
  absl::StatusOr<HttpCall> CallTo(std::string url, const ClientTls& loaded, absl::Duration timeout,
                                  int64_t reply_bytes) const;

  TlsFiles tls{};
  HttpAuth auth{};
  // Each "Name: value".
  std::vector<std::string> headers{};
};

}  // namespace usage_adapter
