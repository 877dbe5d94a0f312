#include <absl/strings/escaping.h>

#include "base/text.h"
#include "http/client/http_client.h"
#include "os/system.h"
#include "sources/common/http_options.h"

namespace usage_adapter {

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

}  // namespace usage_adapter
