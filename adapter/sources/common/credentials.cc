#include "sources/common/credentials.h"

#include <map>
#include <pugixml.hpp>

#include "base/json.h"
#include "base/text.h"
#include "google/auth/token_source.h"
#include "os/system.h"

namespace usage_adapter {
namespace {

class GoogleCredentials final : public CloudCredentials {
 public:
  GoogleCredentials(const Clock& clock, std::string file, absl::Duration timeout)
      : metadata_(MetadataServer::HostFromEnvironment(), timeout),
        tokens_(clock, metadata_, std::move(file), timeout) {}

  absl::Status Apply(HttpCall& call, const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const AccessToken token, tokens_.Get(stop));
    call.headers.push_back("Authorization: Bearer " + token.value);
    if (!token.quota_project.empty())
      call.headers.push_back("x-goog-user-project: " + token.quota_project);
    return absl::OkStatus();
  }
  void Forget() override { tokens_.Forget(); }

 private:
  MetadataServer metadata_;
  TokenSource tokens_;
};

// Amazon's keys last a quarter of an hour at least, and Azure's tokens an hour, so these are simply
// fetched again sooner.
class FetchedCredentials : public CloudCredentials {
 public:
  FetchedCredentials(const Clock& clock, absl::Duration timeout)
      : clock_(clock), timeout_(timeout) {}

  absl::Status Apply(HttpCall& call, const std::stop_token& stop) final {
    if (clock_.Now() - fetched_ > absl::Minutes(10)) {
      RETURN_IF_ERROR(Fetch(stop));
      fetched_ = clock_.Now();
    }
    AddTo(call);
    return absl::OkStatus();
  }
  void Forget() final { fetched_ = Instant::InfinitePast(); }

 protected:
  virtual absl::Status Fetch(const std::stop_token& stop) = 0;
  virtual void AddTo(HttpCall& call) const = 0;

  // Gives the body of a 200. A refusal's words name the adapter's identity, so they are for the
  // log.
  absl::StatusOr<std::string> Ask(std::string_view server, HttpCall call,
                                  const std::stop_token& stop) {
    call.timeout = timeout_;
    ASSIGN_OR_RETURN(HttpReply reply, WithContext(server, http_.Send(call, stop)));
    if (reply.status == 200) return std::move(reply.body);
    return WithWordsForLog(Unavailable("{} answered {}", server, reply.status),
                           Excerpt(reply.body, 600));
  }

 private:
  const Clock& clock_;
  const absl::Duration timeout_;
  HttpClient http_;
  Instant fetched_ = Instant::InfinitePast();
};

// It looks for keys in the order of Amazon's own tools, but never asks a node's metadata service.
class AmazonCredentials final : public FetchedCredentials {
 public:
  AmazonCredentials(const Clock& clock, absl::Duration timeout, std::string region)
      : FetchedCredentials(clock, timeout), signing_{std::move(region), "aps"} {}

 private:
  absl::Status Fetch(const std::stop_token& stop) override {
    if (!Environment("AWS_ACCESS_KEY_ID").empty())
      return Keep(Environment("AWS_ACCESS_KEY_ID"), Environment("AWS_SECRET_ACCESS_KEY"),
                  Environment("AWS_SESSION_TOKEN"));
    if (const std::string file = Environment("AWS_WEB_IDENTITY_TOKEN_FILE"); !file.empty())
      return AssumeRole(file, stop);
    if (const std::string url = Environment("AWS_CONTAINER_CREDENTIALS_FULL_URI"); !url.empty())
      return AskAgent(url, stop);
    return Unavailable(
        "auth.sigv4 finds no AWS keys. Give the adapter's service account a role, or set "
        "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }

  absl::Status AssumeRole(const std::string& token_file, const std::stop_token& stop) {
    if (Environment("AWS_ROLE_ARN").empty())
      return Unavailable("AWS_WEB_IDENTITY_TOKEN_FILE is set, but AWS_ROLE_ARN is not");
    ASSIGN_OR_RETURN(const std::string token, ReadToken(token_file));
    std::string url = Environment("AWS_ENDPOINT_URL_STS");
    if (url.empty())
      url = fmt::format("https://sts.{}.amazonaws.com{}", signing_.region,
                        signing_.region.starts_with("cn-") ? ".cn" : "");
    const std::string form = FormOf({{"Action", "AssumeRoleWithWebIdentity"},
                                     {"Version", "2011-06-15"},
                                     {"RoleArn", Environment("AWS_ROLE_ARN")},
                                     {"RoleSessionName", "usage-adapter"},
                                     {"WebIdentityToken", token}});
    ASSIGN_OR_RETURN(const std::string body, Ask("AWS STS", {.url = url, .body = form}, stop));
    pugi::xml_document reply;
    reply.load_buffer(body.data(), body.size());
    const pugi::xml_node keys =
        reply.document_element().child("AssumeRoleWithWebIdentityResult").child("Credentials");
    return Keep(keys.child_value("AccessKeyId"), keys.child_value("SecretAccessKey"),
                keys.child_value("SessionToken"));
  }

  absl::Status AskAgent(const std::string& url, const std::stop_token& stop) {
    HttpCall call{.url = url, .proxy = ""};
    if (const std::string file = Environment("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
        !file.empty()) {
      ASSIGN_OR_RETURN(const std::string token, ReadToken(file));
      call.headers.push_back("Authorization: " + token);
    }
    ASSIGN_OR_RETURN(const std::string body,
                     Ask("the AWS credentials agent", std::move(call), stop));
    const JsonDocument keys = JsonDocument::Parse(body).value_or(JsonDocument());
    return Keep(keys["AccessKeyId"].String(), keys["SecretAccessKey"].String(),
                keys["Token"].String());
  }

  absl::Status Keep(std::string_view key_id, std::string_view secret, std::string_view session) {
    if (Trim(key_id).empty() || Trim(secret).empty())
      return Unavailable("the AWS credentials lack a key's ID or its secret");
    signing_.key_id = Trim(key_id);
    signing_.secret = Trim(secret);
    session_ = Trim(session);
    return absl::OkStatus();
  }

  void AddTo(HttpCall& call) const override {
    call.aws = signing_;
    if (!session_.empty()) call.headers.push_back("x-amz-security-token: " + session_);
  }

  AwsSigning signing_;
  std::string session_;
};

class AzureCredentials final : public FetchedCredentials {
 public:
  AzureCredentials(const Clock& clock, absl::Duration timeout, ConfigSection section)
      : FetchedCredentials(clock, timeout) {
    section.Read("tenantId", tenant_);
    section.Read("clientId", client_);
    section.ReadPath("clientSecretFile", secret_file_);
  }

 private:
  absl::Status Fetch(const std::stop_token& stop) override {
    const std::string file =
        secret_file_.empty() ? Environment("AZURE_FEDERATED_TOKEN_FILE") : secret_file_;
    if (tenant_.empty() || client_.empty() || file.empty()) {
      return Unavailable(
          "auth.azure finds no identity. Label the pod azure.workload.identity/use=true, or give "
          "tenantId, clientId and clientSecretFile");
    }
    std::map<std::string, std::string> fields = {
        {"grant_type", "client_credentials"},
        {"client_id", client_},
        {"scope", "https://prometheus.monitor.azure.com/.default"}};
    ASSIGN_OR_RETURN(fields[secret_file_.empty() ? "client_assertion" : "client_secret"],
                     ReadToken(file));
    if (secret_file_.empty())
      fields["client_assertion_type"] = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
    std::string host = Environment("AZURE_AUTHORITY_HOST");
    if (host.empty()) host = "https://login.microsoftonline.com";
    const std::string url =
        fmt::format("{}/{}/oauth2/v2.0/token", host.substr(0, host.find_last_not_of('/') + 1),
                    UrlEscape(tenant_));
    ASSIGN_OR_RETURN(const std::string body,
                     Ask("Microsoft Entra", {.url = url, .body = FormOf(fields)}, stop));
    token_ = JsonDocument::Parse(body).value_or(JsonDocument())["access_token"].String();
    return token_.empty() ? Unavailable("Microsoft Entra's reply has no access_token")
                          : absl::OkStatus();
  }

  void AddTo(HttpCall& call) const override {
    call.headers.push_back("Authorization: Bearer " + token_);
  }

  std::string tenant_ = Environment("AZURE_TENANT_ID");
  std::string client_ = Environment("AZURE_CLIENT_ID");
  std::string secret_file_;
  std::string token_;
};

std::string ReadRegion(ConfigSection sigv4) {
  std::string region = Environment("AWS_REGION");
  sigv4.Read("region", region);
  if (region.empty() ||
      region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
    sigv4.Refuse("region", "expected one such as eu-west-1");
  return region;
}

}  // namespace

std::unique_ptr<CloudCredentials> CloudCredentials::Read(ConfigSection auth, const Clock& clock,
                                                         absl::Duration timeout) {
  std::string file;
  auth.ReadPath("credentialsFile", file);
  bool google = !file.empty();
  auth.Read("google", google);
  const ConfigSection sigv4 = auth.Section("sigv4");
  const ConfigSection azure = auth.Section("azure");
  if (google) {
    auth.RefuseAny({"bearerTokenFile", "username", "kerberos", "sigv4", "azure"},
                   "give this or google, not both");
    return std::make_unique<GoogleCredentials>(
        clock, file.empty() ? FindDefaultCredentialsFile() : file, timeout);
  }
  auth.RefuseAny({"credentialsFile"}, "has no effect with google: false; remove one");
  if (auth.Names("sigv4")) {
    auth.RefuseAny({"bearerTokenFile", "username", "kerberos", "azure"},
                   "give this or sigv4, not both");
    return std::make_unique<AmazonCredentials>(clock, timeout, ReadRegion(sigv4));
  }
  if (!auth.Names("azure")) return nullptr;
  auth.RefuseAny({"bearerTokenFile", "username", "kerberos"}, "give this or azure, not both");
  return std::make_unique<AzureCredentials>(clock, timeout, azure);
}

}  // namespace usage_adapter
