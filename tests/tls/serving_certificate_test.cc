#include "tls/serving_certificate.h"

#include "http/client/http_client.h"
#include "os/clock.h"
#include "support/loopback.h"
#include "support/matchers.h"
#include "support/temp_folder.h"
#include "tls/client_certificate.h"

namespace usage_adapter {
namespace {

using Use = CertificateSpec::Use;

class TlsTest : public testing::Test {
 protected:
  TlsTest() { EXPECT_TRUE(IsOk(Install(identity))); }

  absl::Status Install(const PemIdentity& pem) {
    return certificate.SetFromFiles(folder.Write("tls.crt", pem.certificate),
                                    folder.Write("tls.key", pem.key));
  }

  // Over a new connection. The reply is the client's verified name.
  absl::StatusOr<HttpReply> Call(const PemIdentity& trusted, const PemIdentity& client = {},
                                 const std::string& server_name = "adapter.test") const {
    return HttpClient().Send(
        {.url = server->Url(),
         .tls = {trusted.certificate, client.certificate, client.key, server_name}});
  }

  HttpResponse NameOfClient(const HttpRequest& request) const {
    if (request.certificate == nullptr) return {.body = "none"};
    return {.body = request.certificate->VerifiedName(authorities, SystemClock().Read())
                        .value_or("unverified")};
  }

  const TempFolder folder;
  const PemIdentity authority = MakeAuthority("ca");
  const PemIdentity identity = MakeLeaf(Use::kServer, "adapter.test", authority);
  const TrustedAuthorities authorities = ReadAuthorities(authority.certificate).value();
  ServingCertificate certificate;
  const std::unique_ptr<HttpServer> server =
      StartServer(Replying(std::bind_front(&TlsTest::NameOfClient, this)), {}, &certificate);
};

TEST_F(TlsTest, NewConnectionsGetARenewedCertificate) {
  const PemIdentity next = MakeAuthority("next");
  EXPECT_TRUE(IsOk(Call(authority)));
  EXPECT_TRUE(Fails(Call(next), Unavailable, "certificate"));
  ASSERT_TRUE(IsOk(Install(MakeLeaf(Use::kServer, "adapter.test", next))));
  EXPECT_TRUE(IsOk(Call(next)));
}

TEST_F(TlsTest, HalfWrittenFilesKeepTheOldCertificate) {
  const PemIdentity next = MakeLeaf(Use::kServer, "adapter.test", MakeAuthority("next"));
  EXPECT_TRUE(Fails(Install({next.certificate.substr(0, 200), next.key}), BadRequest, "tls.crt"));
  EXPECT_TRUE(Fails(Install({next.certificate + next.certificate.substr(0, 200), next.key}),
                    BadRequest, "not a whole PEM certificate"));
  EXPECT_TRUE(Fails(Install({next.certificate, ""}), BadRequest, "private key"));
  EXPECT_TRUE(
      Fails(Install({next.certificate, identity.key}), BadRequest, "not the certificate's"));
  EXPECT_TRUE(IsOk(Call(authority)));
}

TEST_F(TlsTest, TheClientChecksTheServersName) {
  EXPECT_TRUE(Fails(Call(authority, {}, "other.test"), Unavailable, "other.test"));
}

TEST_F(TlsTest, AClientsChainReachesTheHandler) {
  const PemIdentity intermediate = MakeAuthority("intermediate", &authority);
  PemIdentity client = MakeLeaf(Use::kClient, "proxy", intermediate);
  EXPECT_EQ(Call(authority).value().body, "none");
  EXPECT_EQ(Call(authority, client).value().body, "unverified");
  client.certificate += intermediate.certificate;
  EXPECT_EQ(Call(authority, client).value().body, "proxy");
}

}  // namespace
}  // namespace usage_adapter
