#include "sources/common/http_options.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include "os/system.h"
#include "tls/openssl.h"

namespace usage_adapter {
namespace {

// Checked here, since a TLS library would only say that it cannot connect.
template <typename Parser>
absl::StatusOr<std::string> LoadPem(const std::string& path, Parser parse) {
  if (path.empty()) return "";
  ASSIGN_OR_RETURN(std::string pem, ReadFile(path));
  RETURN_IF_ERROR(WithContext(path, parse(pem).status()));
  return pem;
}

}  // namespace

TlsFiles TlsFiles::Read(ConfigSection section) {
  TlsFiles files;
  section.ReadPath("caFile", files.ca_file);
  section.ReadPath("certFile", files.certificate_file);
  section.ReadPath("keyFile", files.key_file);
  section.Read("serverName", files.server_name);
  if (files.certificate_file.empty() != files.key_file.empty()) {
    section.Refuse(files.key_file.empty() ? "certFile" : "keyFile",
                   "certFile and keyFile must be given together");
  }
  return files;
}

absl::StatusOr<ClientTls> TlsFiles::Load() const {
  ClientTls tls{.server_name = server_name};
  ASSIGN_OR_RETURN(tls.ca, LoadPem(ca_file, ReadCertificates));
  ASSIGN_OR_RETURN(tls.certificate, LoadPem(certificate_file, ReadCertificates));
  ASSIGN_OR_RETURN(tls.key, LoadPem(key_file, ReadPrivateKey));
  return tls;
}

HttpAuth HttpAuth::Read(ConfigSection section) {
  HttpAuth auth;
  section.ReadPath("bearerTokenFile", auth.bearer_token_file);
  section.Read("username", auth.username);
  section.ReadPath("passwordFile", auth.password_file);
  ConfigSection kerberos = section.Section("kerberos");
  KerberosLogin login;
  kerberos.Read("principal", login.principal);
  kerberos.ReadPath("keytab", login.keytab);
  if (section.Has("kerberos")) auth.kerberos = login;

  if (!auth.password_file.empty() && auth.username.empty()) {
    section.Refuse("passwordFile", "needs a username");
  }
  bool chosen = false;
  for (const char* key : {"bearerTokenFile", "username", "kerberos"}) {
    if (section.Has(key) && std::exchange(chosen, true)) {
      section.Refuse(key, "give only one of bearerTokenFile, username and kerberos");
    }
  }
  return auth;
}

absl::Status HttpAuth::Apply(HttpCall& call) const {
  if (kerberos) {
    ASSIGN_OR_RETURN(const std::string host, HostOf(call.url));
    ASSIGN_OR_RETURN(call.headers.emplace_back(), NegotiateHeader(*kerberos, host));
  } else if (!bearer_token_file.empty()) {
    ASSIGN_OR_RETURN(const std::string token, ReadToken(bearer_token_file));
    call.headers.push_back("Authorization: Bearer " + token);
  } else if (!password_file.empty()) {
    ASSIGN_OR_RETURN(const std::string file, ReadFile(password_file));
    // Unlike a token, a password may begin or end with a space.
    std::string password(WithoutByteOrderMark(file));
    password.erase(password.find_last_not_of("\r\n") + 1);
    call.headers.push_back("Authorization: Basic " + absl::Base64Escape(username + ":" + password));
  }
  return absl::OkStatus();
}

HttpOptions HttpOptions::Read(ConfigSection& section, ConfigSection auth) {
  HttpOptions options{TlsFiles::Read(section.Section("tls")), HttpAuth::Read(auth)};
  if (!options.auth.username.empty() && options.auth.password_file.empty())
    auth.Refuse("username", "needs a passwordFile");
  std::map<std::string, std::string> headers;
  section.Read("headers", headers);
  const auto in_name = [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_';
  };
  for (const auto& [name, value] : headers) {
    if (name.empty() || !std::ranges::all_of(name, in_name) || Trim(value).empty() ||
        value.find_first_of("\r\n") != std::string::npos) {
      section.Refuse(
          "headers",
          fmt::format("\"{}\" needs a value of one line, and a name of letters, digits and dashes",
                      Excerpt(name)));
    } else if (EqualsIgnoringCase(name, "Authorization") && section.Has("auth")) {
      section.Refuse("headers", "give Authorization or auth, not both");
    }
    options.headers.push_back(fmt::format("{}: {}", name, value));
  }
  return options;
}

absl::StatusOr<HttpCall> HttpOptions::CallTo(std::string url, const ClientTls& loaded,
                                             absl::Duration timeout, int64_t reply_bytes) const {
  HttpCall call{.url = std::move(url),
                .headers = headers,
                .timeout = timeout,
                .max_reply_bytes = static_cast<size_t>(reply_bytes),
                .limit_name = "limits.replyBytes",
                .tls = loaded};
  RETURN_IF_ERROR(auth.Apply(call));
  return call;
}

}  // namespace usage_adapter
