#include "kube/access/access_control.h"

#include <future>

#include <absl/strings/str_replace.h>

#include "support/fake_clock.h"
#include "support/fake_kube_api.h"
#include "support/loopback.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

using Use = CertificateSpec::Use;

class AccessControlTest : public testing::Test {
 protected:
  void Start(const std::string& allowed_names = R"([\"front-proxy\"])") {
    api.get = [this, allowed_names](const std::string&) {
      return FakeKubeApi::List(fmt::format(
          R"({{"data": {{"requestheader-client-ca-file": "{}", "requestheader-allowed-names": "{}",
              "requestheader-username-headers": "[\"X-Remote-User\"]",
              "requestheader-group-headers": "[\"X-Remote-Group\"]",
              "requestheader-extra-headers-prefix": "[\"X-Remote-Extra-\"]"}}}})",
          absl::StrReplaceAll(authority.certificate, {{"\n", "\\n"}}), allowed_names));
    };
    api.post = [this](const std::string& body) { return Review(body); };
    access.emplace(clock, api, ReviewCacheOptions{});
    ASSERT_TRUE(Eventually([&] { return access->synced(); }));
  }

  // The token "good" is bob's, and only alice may read.
  FakeKubeApi::Reply Review(const std::string& body) {
    last_review = body;
    const JsonDocument review = JsonDocument::Parse(body).value();
    const std::string token = review["spec"]["token"].String();
    const std::string user = review["spec"]["user"].String();
    if (token == "unlucky" || user == "unlucky") return Unavailable("etcd is down");
    return fmt::format(
        R"({{"status": {{"allowed": {}, "authenticated": {}, "user": {{"username": "bob"}}}}}})",
        user == "alice", token == "good");
  }

  static HttpRequest From(const PemIdentity& client, const std::string& user = "alice") {
    return {.headers = {{"X-Remote-User", user}},
            .certificate =
                std::make_shared<ClientCertificate>(ReadCertificates(client.certificate).value())};
  }

  static HttpRequest WithToken(const std::string& token) {
    return {.headers = {{"authorization", "bearer " + token}, {"X-Remote-User", "alice"}}};
  }

  absl::Status Admit(const HttpRequest& request, std::optional<MetricRead> read = MetricRead{
                                                     kExternalMetrics, "ml", "gpu_duty_cycle"}) {
    const auto done = std::make_shared<std::promise<absl::Status>>();
    access->Admit(request, std::move(read),
                  [done](const absl::Status& status) { done->set_value(status); });
    return done->get_future().get();
  }

  const PemIdentity authority = MakeAuthority("ca");
  const PemIdentity proxy = MakeLeaf(Use::kClient, "front-proxy", authority);
  FakeClock clock;
  FakeKubeApi api;
  std::string last_review;
  std::optional<AccessControl> access;
};

TEST_F(AccessControlTest, TheProxiedUserIsReviewedWhole) {
  Start();
  HttpRequest request = From(proxy);
  request.headers.insert(
      request.headers.end(),
      {{"x-remote-group", "a"}, {"X-Remote-Group", "b"}, {"X-Remote-Extra-K8s.io%2fId", "V"}});
  EXPECT_TRUE(IsOk(Admit(request)));
  EXPECT_THAT(
      JsonDocument::Parse(last_review).value().ToString(),
      HasSubstr(R"("spec":{"extra":{"k8s.io/id":["V"]},"groups":["a","b"],"resourceAttributes":)"
                R"({"group":"external.metrics.k8s.io","namespace":"ml","resource":)"
                R"("gpu_duty_cycle","verb":"list","version":"v1beta1"},"uid":"","user":"alice"})"));
}

TEST_F(AccessControlTest, DiscoveryNeedsAnIdentityButNoRights) {
  Start();
  EXPECT_TRUE(Fails(Admit(From(proxy, "eve")), Forbidden, "\"eve\" cannot list gpu_duty_cycle"));
  EXPECT_TRUE(IsOk(Admit(From(proxy, "eve"), std::nullopt)));
  EXPECT_TRUE(Fails(Admit({}, std::nullopt), Unauthorized, "no credentials"));
}

TEST_F(AccessControlTest, HeadersAreBelievedOnlyWithTheProxysCertificate) {
  Start();
  const auto refused = [&](const HttpRequest& request, std::string_view why) {
    return Fails(Admit(request), Unauthorized, why);
  };
  EXPECT_TRUE(refused({.headers = {{"X-Remote-User", "alice"}}}, "no credentials"));
  EXPECT_TRUE(
      refused(From(MakeLeaf(Use::kClient, "front-proxy", MakeAuthority("ca"))), "front-proxy CA"));
  EXPECT_TRUE(refused(From(MakeLeaf(Use::kClient, "front-proxy", proxy)), "front-proxy CA"));
  EXPECT_TRUE(refused(From(MakeLeaf(Use::kServer, "front-proxy", authority)), "purpose"));
  EXPECT_TRUE(refused(From(MakeLeaf(Use::kClient, "intruder", authority)), "allowed-names"));
  EXPECT_TRUE(refused(From(proxy, ""), "named no user"));
}

TEST_F(AccessControlTest, ACertificateExpiresOnAnOpenConnection) {
  Start();
  const HttpRequest request = From(proxy);
  EXPECT_TRUE(IsOk(Admit(request)));
  clock.Advance(absl::Hours(100 * 365 * 24));
  EXPECT_TRUE(Fails(Admit(request), Unauthorized, "expired"));
}

TEST_F(AccessControlTest, AllowedNamesThatCannotBeReadAllowNobody) {
  Start(R"(\"front-proxy\")");
  EXPECT_TRUE(Fails(Admit(From(proxy)), Unauthorized, "no front-proxy CA"));
}

TEST_F(AccessControlTest, ATokensOwnerIsReviewedWhateverTheHeadersClaim) {
  Start();
  EXPECT_TRUE(Fails(Admit(WithToken("good")), Forbidden, "\"bob\""));
  EXPECT_TRUE(Fails(Admit(WithToken("bad")), Unauthorized, "does not accept"));
}

TEST_F(AccessControlTest, AFailedReviewAdmitsNobody) {
  Start();
  EXPECT_TRUE(Fails(Admit(WithToken("unlucky")), Unavailable.Because(Reason::kReviewFailed),
                    "TokenReview failed: etcd is down"));
  EXPECT_TRUE(Fails(Admit(From(proxy, "unlucky")), Unavailable.Because(Reason::kReviewFailed),
                    "SubjectAccessReview failed"));
}

TEST_F(AccessControlTest, TheReviewIsOfTheGroupThatIsRead) {
  Start();
  EXPECT_TRUE(IsOk(Admit(From(proxy), MetricRead{{"example.io", "v7"}, "ml", "depth"})));
  EXPECT_THAT(last_review, HasSubstr(R"("group":"example.io","version":"v7","resource":"depth")"));
  EXPECT_TRUE(
      IsOk(Admit(From(proxy), MetricRead{kCustomMetrics, "ml", "pods", "get", "*", "depth"})));
  EXPECT_THAT(last_review,
              AllOf(HasSubstr(R"("verb":"get")"),
                    HasSubstr(R"("resource":"pods","name":"*","subresource":"depth")")));
}

TEST_F(AccessControlTest, AnAllowLastsOnlyIfTheApiServerMadeTheSameCheck) {
  Start();
  const auto lasts = [&](const std::string& path, const MetricRead& read) {
    HttpRequest request = From(proxy);
    EXPECT_TRUE(IsOk(request.SetTarget("/apis/" + path)));
    clock.Advance(absl::Hours(1));
    EXPECT_TRUE(IsOk(Admit(request, read)));
    last_review.clear();
    clock.Advance(absl::Seconds(15));
    EXPECT_TRUE(IsOk(Admit(request, read)));
    return last_review.empty();
  };
  const std::string external = kExternalMetrics.GroupVersion();
  const std::string custom = kCustomMetrics.GroupVersion();
  const MetricRead of_ml{kExternalMetrics, "ml", "m"};
  EXPECT_TRUE(lasts(external + "/namespaces/ml/m?labelSelector=a%3Db", of_ml));
  EXPECT_TRUE(lasts(external + "/m", {kExternalMetrics, "", "m"}));
  EXPECT_TRUE(
      lasts(custom + "/namespaces/ml/pods/%2A/m", {kCustomMetrics, "ml", "pods", "get", "*", "m"}));
  for (const char* path : {"//namespaces/ml/m", "/namespaces/other/m", "/namespaces/ml/other",
                           "/namespaces/ml/m/name", "/m"})
    EXPECT_FALSE(lasts(external + path, of_ml)) << path;
  EXPECT_FALSE(lasts(custom + "/namespaces/ml/m", of_ml));
  EXPECT_FALSE(lasts(external + "/namespaces/ml/a%2Fb", {kExternalMetrics, "ml", "a/b"}));
  EXPECT_FALSE(lasts(external + "/namespaces/ml/status", {kExternalMetrics, "ml", "status"}));
}

}  // namespace
}  // namespace usage_adapter
