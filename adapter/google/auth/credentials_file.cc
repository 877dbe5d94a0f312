#include <jwt/jwt.hpp>

#include "base/json.h"
#include "base/text.h"
#include "google/auth/token_source.h"
#include "http/client/http_client.h"
#include "os/system.h"
#include "tls/openssl.h"

namespace usage_adapter {
namespace {

absl::StatusOr<std::string> Required(Json file, std::string_view key) {
  std::string value = file[key].String();
  if (value.empty()) return BadRequest("it has no {}", key);
  return value;
}

absl::StatusOr<std::string> ServiceAccountForm(Json file, const std::string& url, absl::Time now) {
  ASSIGN_OR_RETURN(const std::string email, Required(file, "client_email"));
  ASSIGN_OR_RETURN(const std::string key, Required(file, "private_key"));
  RETURN_IF_ERROR(WithContext("private_key", ReadPrivateKey(key).status()));

  jwt::jwt_object assertion{jwt::params::algorithm("RS256"), jwt::params::secret(key)};
  if (const std::string id = file["private_key_id"].String(); !id.empty()) {
    assertion.header().add_header("kid", id);
  }
  assertion.add_claim("iss", email)
      .add_claim("aud", url)
      .add_claim("scope", "https://www.googleapis.com/auth/monitoring.read")
      .add_claim("iat", absl::ToUnixSeconds(now))
      .add_claim("exp", absl::ToUnixSeconds(now + absl::Hours(1)));
  std::error_code error;
  const std::string signed_assertion = assertion.signature(error);
  if (error) return BadRequest("its private_key cannot sign: {}", error.message());
  return fmt::format("grant_type={}&assertion={}",
                     UrlEscape("urn:ietf:params:oauth:grant-type:jwt-bearer"),
                     UrlEscape(signed_assertion));
}

absl::StatusOr<std::string> AuthorizedUserForm(Json file) {
  std::string form = "grant_type=refresh_token";
  for (const char* key : {"client_id", "client_secret", "refresh_token"}) {
    ASSIGN_OR_RETURN(const std::string value, Required(file, key));
    form += fmt::format("&{}={}", key, UrlEscape(value));
  }
  return form;
}

}  // namespace

std::string FindDefaultCredentialsFile() {
  if (std::string named = Environment("GOOGLE_APPLICATION_CREDENTIALS"); !named.empty()) {
    return named;
  }
  std::string folder = Environment("CLOUDSDK_CONFIG");
  if (folder.empty()) folder = Environment("HOME") + "/.config/gcloud";
  const std::string path = folder + "/application_default_credentials.json";
  return FileExists(path) ? path : "";
}

absl::StatusOr<TokenRequest> TokenRequestFor(const std::string& credentials, absl::Time now) {
  ASSIGN_OR_RETURN(const JsonDocument file, JsonDocument::Parse(credentials));
  ASSIGN_OR_RETURN(const std::string type, Required(file.root(), "type"));
  TokenRequest request{.url = file["token_uri"].String(),
                       .quota_project = file["quota_project_id"].String()};
  if (request.url.empty()) request.url = "https://oauth2.googleapis.com/token";
  if (type == "service_account") {
    ASSIGN_OR_RETURN(request.form, ServiceAccountForm(file.root(), request.url, now));
  } else if (type == "authorized_user") {
    ASSIGN_OR_RETURN(request.form, AuthorizedUserForm(file.root()));
  } else {
    return BadRequest(
        "credentials of type {} are not supported. Use a service_account or authorized_user file, "
        "or Workload Identity",
        Excerpt(type, 60));
  }
  return request;
}

}  // namespace usage_adapter
