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

TEST_F(RegistrarTest, AnotherWriterOfTheCaIsNamed) {
  api_service = std::string(R"({"spec": {"caBundle": "eA=="}, "metadata": {"managedFields": [
      {"manager": "keda", "fieldsV1": {"f:spec": {"f:caBundle": {}}}},
      {"manager": "usage-adapter.1a2b", "fieldsV1": {"f:spec": {"f:caBundle": {}}}},
      {"manager": "kube-apiserver", "fieldsV1": {"f:status": {}}}]}})");
  const ApiService read =
      ApiService::Read(api, kExternalMetrics, {}).value().value_or(ApiService());
  EXPECT_EQ(read.other_ca_writer, "keda");
  EXPECT_THAT(read.HowToStopCaWriter(), HasSubstr("--enable-apiservice-patching=false"));
}

class BothGroupsTest : public RegistrarTest {
 protected:
  BothGroupsTest() {
    api.get = [this](const std::string& path) -> FakeKubeApi::Reply {
      if (path.starts_with("/apis/rbac")) return R"({"metadata": {"uid": "role"}})";
      if (!path.starts_with("/apis/apiregistration")) return secret;
      const auto found = holders.find(path.substr(path.rfind('/') + 1));
      if (found == holders.end()) return NotFound("none");
      return fmt::format(
          R"({{"metadata": {{"ownerReferences": [{{"kind": "ClusterRole", "uid": "role"}}]}},)"
          R"("spec": {{"service": {{"namespace": "ns", "name": "{}"}}}}}})",
          found->second);
    };
    api.patch = [this](const std::string& body) {
      const JsonDocument object = JsonDocument::Parse(body).value();
      if (const auto priority = object["spec"]["versionPriority"].Integer())
        written[object["metadata"]["name"].String()] = *priority;
      return "{}";
    };
  }

  // These two are by the APIService's name.
  std::map<std::string, std::string> holders;
  std::map<std::string, int64_t> written;
  Registrar both{
      clock, api, {{kExternalMetrics, kCustomMetrics}, {"ns", "adapter"}, "tls"}, certificate, [] {
        return true;
      }};
};

TEST_F(BothGroupsTest, AGroupThatIsTakenDoesNotStopTheOther) {
  holders["v1beta1.external.metrics.k8s.io"] = "keda-operator";
  EXPECT_TRUE(Fails(both.Reconcile(), Unavailable, "(KEDA)"));
  EXPECT_THAT(written, ElementsAre(Pair("v1beta1.custom.metrics.k8s.io", 100),
                                   Pair("v1beta2.custom.metrics.k8s.io", 200)));
  EXPECT_THAT(*both.held(), ElementsAre(kCustomMetrics));
  EXPECT_FALSE(both.registered());
}

TEST_F(BothGroupsTest, NoVersionIsAddedBesideAnotherAdapters) {
  holders["v1beta1.custom.metrics.k8s.io"] = "prometheus-adapter";
  EXPECT_TRUE(Fails(both.Reconcile(), Unavailable, "may be a leftover"));
  EXPECT_THAT(written, ElementsAre(Pair("v1beta1.external.metrics.k8s.io", 100)));
  holders.clear();
  EXPECT_TRUE(IsOk(both.Reconcile()));
  EXPECT_EQ(written.size(), 3);
  EXPECT_TRUE(both.registered());
}

TEST_F(BothGroupsTest, AGroupThatIsTurnedOffIsDeletedOnlyWhereItIsStillOurs) {
  holders = {{"v1beta1.custom.metrics.k8s.io", "prometheus-adapter"},
             {"v1beta2.custom.metrics.k8s.io", "adapter"},
             {"v1beta1.external.metrics.k8s.io", "adapter"}};
  Registrar external(clock, api,
                     {.service = {"ns", "adapter"}, .secret = "tls", .owner_role = "owner"},
                     certificate, [] { return true; });
  EXPECT_TRUE(IsOk(external.Reconcile()));
  std::vector<std::string> deletions = api.calls();
  std::erase_if(deletions, [](const std::string& call) { return !call.starts_with("DELETE"); });
  EXPECT_THAT(deletions, ElementsAre("DELETE " + ApiService::Path(kCustomMetrics)));
}

TEST_F(BothGroupsTest, OurVersionOfASplitGroupKeepsItsCertificateCurrent) {
  holders = {{"v1beta1.custom.metrics.k8s.io", "prometheus-adapter"},
             {"v1beta2.custom.metrics.k8s.io", "adapter"}};
  EXPECT_TRUE(Fails(both.Reconcile(), Unavailable, "v1beta1.custom.metrics.k8s.io is taken"));
  EXPECT_TRUE(written.contains("v1beta2.custom.metrics.k8s.io"));
  EXPECT_FALSE(written.contains("v1beta1.custom.metrics.k8s.io"));
}

}  // namespace
}  // namespace usage_adapter
