#include "google/auth/token_source.h"

#include <atomic>

#include "support/fake_clock.h"
#include "support/loopback.h"
#include "support/matchers.h"
#include "support/temp_folder.h"

namespace usage_adapter {
namespace {

class TokenSourceTest : public testing::Test {
 protected:
  static std::string Token(TokenSource& source) {
    const absl::StatusOr<AccessToken> token = source.Get({});
    return token.ok() ? token->value : token.status().ToString();
  }

  std::string UserFile(const std::string& refresh_token) const {
    return folder.Write("user.json", fmt::format(R"({{"type": "authorized_user", "client_id": "i",
        "client_secret": "s", "refresh_token": "{}", "token_uri": "{}"}})",
                                                 refresh_token, server->Url()));
  }

  const TempFolder folder;
  FakeClock clock;
  std::atomic<int> status = 200;
  int issued = 0;
  const std::unique_ptr<HttpServer> server = StartServer(Replying([this](const HttpRequest&) {
    if (status != 200) return HttpResponse{status, R"({"error": "invalid_grant"})"};
    return HttpResponse{200,
                        fmt::format(R"({{"access_token": "t{}", "expires_in": 3600}})", ++issued)};
  }));
  MetadataServer metadata{server->Url().substr(std::string_view("http://").size()),
                          absl::Seconds(20)};
};

TEST_F(TokenSourceTest, RenewsEarlyAndRidesOutAFailureUntilExpiry) {
  TokenSource source(clock, metadata, "", absl::Seconds(20));
  EXPECT_EQ(Token(source), "t1");
  clock.Advance(absl::Minutes(56));
  EXPECT_EQ(Token(source), "t1");
  clock.Advance(absl::Minutes(1));
  EXPECT_EQ(Token(source), "t2");
  status = 403;
  clock.Advance(absl::Minutes(59));
  EXPECT_EQ(Token(source), "t2");
  clock.Advance(absl::Minutes(1));
  EXPECT_THAT(Token(source), AllOf(HasSubstr("answered 403"), HasSubstr("Workload Identity")));
  status = 200;
  EXPECT_EQ(Token(source), "t3");
}

TEST_F(TokenSourceTest, AChangedFileIsUsedAtOnceAndItsSecretsStayOutOfErrors) {
  TokenSource source(clock, metadata, UserFile("first-secret"), absl::Seconds(20));
  EXPECT_EQ(Token(source), "t1");
  EXPECT_EQ(Token(source), "t1");
  UserFile("second-secret");
  status = 400;
  EXPECT_THAT(Token(source), AllOf(HasSubstr("400 (invalid_grant)"), Not(HasSubstr("secret"))));
}

TEST(CredentialsFileTest, FormValuesStayText) {
  const TokenRequest request = TokenRequestFor(R"({"type": "authorized_user", "client_id": "i",
      "client_secret": "a&b=c", "refresh_token": "1//r", "quota_project_id": "q"})",
                                               {})
                                   .value();
  EXPECT_EQ(request.form,
            "grant_type=refresh_token&client_id=i&client_secret=a%26b%3Dc&refresh_token=1%2F%2Fr");
  EXPECT_EQ(request.quota_project, "q");
}

TEST(CredentialsFileTest, OtherTypesAndBrokenFilesAreRefusedByName) {
  for (const auto& [text, message] :
       {std::pair(R"({"type": "external_account"})", "type external_account are not supported"),
        {"{}", "it has no type"},
        {R"({"type": "authorized_user", "client_id": "i"})", "it has no client_secret"},
        {R"({"type": "service_account", "client_email": "e", "private_key": "x"})",
         "private_key: not"}}) {
    EXPECT_TRUE(Fails(TokenRequestFor(text, {}), BadRequest, message));
  }
}

}  // namespace
}  // namespace usage_adapter
