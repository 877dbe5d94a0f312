#include "kube/client/kube_client.h"

#include <filesystem>

#include "base/text.h"
#include "support/fake_clock.h"
#include "support/loopback.h"
#include "support/matchers.h"
#include "support/temp_folder.h"

namespace usage_adapter {
namespace {

class KubeClientTest : public testing::Test {
 protected:
  std::string Kubeconfig(const std::string& user) const {
    return folder.Write("config", fmt::format(R"(
current-context: here
contexts: [{{name: here, context: {{cluster: c, user: u, namespace: ml}}}}]
clusters: [{{name: c, cluster: {{server: "{}/"}}}}]
users: [{{name: u, user: {}}}])",
                                              server->Url(), user));
  }

  // The token that the server saw, or the error.
  static std::string TokenSent(KubeClient& client, const std::string& path = "/200") {
    const absl::StatusOr<JsonDocument> reply = client.Get(path, {}, absl::Seconds(20), {});
    return reply.ok() ? (*reply)["message"].String() : reply.status().ToString();
  }

  const TempFolder folder;
  FakeClock clock;
  // Answers with the status that the path names.
  const std::unique_ptr<HttpServer> server = StartServer(Replying([](const HttpRequest& request) {
    return HttpResponse{.status = std::stoi(request.path.at(0)),
                        .body = fmt::format("{{\"message\": \"{}\"}}\n",
                                            Join(request.HeaderValues("Authorization")))};
  }));
};

TEST_F(KubeClientTest, ARotatedTokenFileIsUsed) {
  folder.Write("token", "first\n");
  KubeClient client(clock, LoadKubeconfig({Kubeconfig("{tokenFile: token}")}).value());
  EXPECT_EQ(TokenSent(client), "Bearer first");
  folder.Write("token", "second\r\n");
  EXPECT_EQ(TokenSent(client), "Bearer second");
}

TEST_F(KubeClientTest, AnExecPluginRunsAgainOnlyAtExpiryOrRefusal) {
  const std::string plugin = folder.Write("plugin", R"(#!/bin/sh
echo >> "$RUNS"
echo "{\"status\": {\"token\": \"$1$(wc -l < "$RUNS")\", \"expirationTimestamp\": \"2027-01-15T09:00:00Z\"}}")");
  std::filesystem::permissions(plugin, std::filesystem::perms::owner_all);
  KubeClient client(
      clock,
      LoadKubeconfig(
          {Kubeconfig(fmt::format(
              "{{exec: {{command: ./plugin, args: [run], env: [{{name: RUNS, value: {}}}]}}}}",
              folder.Path("runs")))})
          .value());
  EXPECT_EQ(TokenSent(client), "Bearer run1");
  EXPECT_THAT(TokenSent(client, "/401"), HasSubstr("401 (Bearer run1)"));
  EXPECT_EQ(TokenSent(client), "Bearer run2");
  clock.Advance(absl::Hours(1));
  EXPECT_EQ(TokenSent(client), "Bearer run3");
}

TEST_F(KubeClientTest, AMissingPluginGivesItsInstallHint) {
  KubeClient client(
      clock, LoadKubeconfig({Kubeconfig("{exec: {command: no-plugin, installHint: Ask gcloud}}")})
                 .value());
  EXPECT_THAT(TokenSent(client), AllOf(HasSubstr("cannot run no-plugin"), HasSubstr("Ask gcloud")));
}

TEST_F(KubeClientTest, StatusesKeepTheirMeaning) {
  KubeClient client(clock, LoadKubeconfig({Kubeconfig("{token: t}")}).value());
  for (const auto& [path, kind] :
       {std::pair("/403", Forbidden), {"/404", NotFound}, {"/410", Gone}, {"/500", Unavailable}}) {
    EXPECT_TRUE(Fails(client.Get(path, {}, absl::Seconds(20), {}), kind, "(Bearer t)"));
  }
}

TEST_F(KubeClientTest, KubeconfigsMergeAndTheFirstWins) {
  const std::string first = folder.Write("first", "users: [{name: u, user: {token: mine}}]");
  const ClusterAccess access = LoadKubeconfig({first, Kubeconfig("{token: theirs}")}).value();
  EXPECT_EQ(access.token.data, "mine");
  EXPECT_EQ(access.default_namespace, "ml");
}

TEST_F(KubeClientTest, AContextIsChosenByNameAndItsSocksProxyResolvesNames) {
  const std::string other = folder.Write("other", R"(
contexts: [{name: far, context: {cluster: far, namespace: there}}]
clusters: [{name: far, cluster: {server: "https://far.invalid", proxy-url: "socks5://127.0.0.1:1"}}])");
  const ClusterAccess access = LoadKubeconfig({Kubeconfig("{token: t}"), other}, "far").value();
  EXPECT_EQ(access.default_namespace, "there");
  EXPECT_EQ(access.proxy, "socks5h://127.0.0.1:1");
  EXPECT_TRUE(Fails(LoadKubeconfig({other}, "near"), BadRequest, "no context named"));
}

TEST_F(KubeClientTest, ABadKubeconfigNamesTheCause) {
  for (const auto& [text, message] :
       {std::pair("", "no current-context"),
        {"just text", "no current-context"},
        {"a: b\n c: d: e", "line 2"},
        {"current-context: x\ncontexts: {a: b}", "no context named \"x\""},
        {"current-context: x\ncontexts: [3, {name: x, context: {cluster: y}}]",
         "no cluster named"}}) {
    EXPECT_TRUE(Fails(LoadKubeconfig({folder.Write("bad", text)}), BadRequest, message)) << text;
  }
  EXPECT_TRUE(Fails(LoadKubeconfig({Kubeconfig("{auth-provider: {name: gcp}}")}), BadRequest,
                    "`auth-provider` is not supported"));
  EXPECT_TRUE(
      Fails(LoadKubeconfig({Kubeconfig("{client-key-data: '!'}")}), BadRequest, "not base64"));
}

}  // namespace
}  // namespace usage_adapter
