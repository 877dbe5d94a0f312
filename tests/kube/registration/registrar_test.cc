#include "kube/registration/registrar.h"

#include "support/fake_clock.h"
#include "support/fake_kube_api.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

// The races that a real API server cannot be made to show on demand.
class RegistrarTest : public testing::Test {
 protected:
  RegistrarTest() {
    api.get = [this](const std::string& path) {
      return path == ApiService::Path(kExternalMetrics) ? api_service : secret;
    };
    api.patch = [](const std::string&) { return "{}"; };
  }

  bool WroteApiService() const {
    return std::ranges::any_of(api.calls(), [](const std::string& call) {
      return call.starts_with("PATCH /apis/apiregistration");
    });
  }

  FakeKubeApi::Reply api_service = NotFound("none");
  FakeKubeApi::Reply secret =
      std::string(R"({"metadata": {"name": "tls", "resourceVersion": "5"}})");
  bool ready = true;
  const FakeClock clock;
  FakeKubeApi api;
  ServingCertificate certificate;
  Registrar registrar{
      clock, api, {.service = {"ns", "adapter"}, .secret = "tls"}, certificate, [this] {
        return ready;
      }};
};

TEST_F(RegistrarTest, ItRegistersOnlyOnceItIsReady) {
  ready = false;
  EXPECT_TRUE(IsOk(registrar.Reconcile()));
  EXPECT_TRUE(registrar.has_certificate());
  EXPECT_FALSE(WroteApiService());
  ready = true;
  EXPECT_TRUE(IsOk(registrar.Reconcile()));
  EXPECT_TRUE(WroteApiService());
}

TEST_F(RegistrarTest, TheReplicaThatLosesTheSecretNeitherServesNorPublishesItsCertificate) {
  api.patch = [](const std::string& body) {
    EXPECT_THAT(body, HasSubstr(R"("resourceVersion":"5")"));
    return Conflict("modified");
  };
  EXPECT_TRUE(Fails(registrar.Reconcile(), Conflict, "modified"));
  EXPECT_EQ(certificate.Context(), nullptr);
  EXPECT_FALSE(WroteApiService());
}

TEST_F(RegistrarTest, WhatBelongsToOthersIsLeftAlone) {
  api_service = std::string(
      R"({"spec": {"service": {"namespace": "keda", "name": "keda-operator-metrics-apiserver"}}})");
  EXPECT_TRUE(Fails(registrar.Reconcile(), Unavailable,
                    "taken by Service keda/keda-operator-metrics-apiserver (KEDA)"));
  EXPECT_FALSE(WroteApiService());
  secret = std::string(R"({"data": {"password": "eA=="}})");
  EXPECT_TRUE(Fails(registrar.Reconcile(), Forbidden, "someone else's data"));
}

TEST_F(RegistrarTest, ItRegistersTheGroupThatItIsGiven) {
  std::string written;
  api.get = [this](const std::string& path) {
    return path.ends_with("/v7.example.io") ? api_service : secret;
  };
  api.patch = [&](const std::string& body) {
    written = body;
    return "{}";
  };
  Registrar other(clock, api, {{"example.io", "v7"}, {"ns", "adapter"}, "tls"}, certificate,
                  [] { return true; });
  EXPECT_TRUE(IsOk(other.Reconcile()));
  EXPECT_THAT(written, AllOf(HasSubstr(R"("name":"v7.example.io")"),
                             HasSubstr(R"("group":"example.io")"), HasSubstr(R"("version":"v7")")));
}

}  // namespace
}  // namespace usage_adapter
