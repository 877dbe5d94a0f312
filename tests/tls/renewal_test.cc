#include "support/matchers.h"
#include "tls/issue.h"
#include "tls/openssl.h"

namespace usage_adapter {
namespace {

class RenewalTest : public testing::Test {
 protected:
  SharedCertificate OnDay(int day, const SharedCertificate& held, bool trusted = true) const {
    return Renewed(held, policy, trusted,
                   absl::FromUnixSeconds(1'800'000'000) + absl::Hours(24 * day))
        .value();
  }

  RenewalPolicy policy{"adapter.ns.svc", absl::Hours(24 * 360)};
  const SharedCertificate first = OnDay(0, {});
};

TEST_F(RenewalTest, TheNextCertificateIsTrustedLongBeforeItIsServed) {
  EXPECT_EQ(OnDay(239, first), first);
  const SharedCertificate staged = OnDay(240, first);
  EXPECT_EQ(staged.current, first.current);
  EXPECT_EQ(ReadCertificates(staged.bundle)->size(), 2);
  EXPECT_EQ(OnDay(269, staged), staged);

  const SharedCertificate switched = OnDay(270, staged);
  EXPECT_EQ(switched.current, staged.next);
  EXPECT_EQ(switched.bundle, staged.bundle);
  EXPECT_EQ(ReadCertificates(OnDay(360, switched).bundle)->size(), 1);
  EXPECT_EQ(OnDay(360, switched).current, staged.next);
}

TEST_F(RenewalTest, ItWaitsForTheBundleToBePublishedButNotUntilExpiry) {
  const SharedCertificate staged = OnDay(240, first);
  EXPECT_EQ(OnDay(329, staged, /*trusted=*/false), staged);
  EXPECT_EQ(OnDay(331, staged, /*trusted=*/false).current, staged.next);
}

TEST_F(RenewalTest, OneThatClientsWouldRefuseIsReplacedAtOnce) {
  EXPECT_NE(OnDay(400, first).current, first.current);
  EXPECT_NE(OnDay(1, {first.current, {}, OnDay(0, {}).bundle}).current, first.current);
  EXPECT_NE(OnDay(1, {{first.current.certificate, "junk"}, {}, first.bundle}).current.key, "junk");
  policy.host = "renamed.ns.svc";
  EXPECT_NE(OnDay(1, first).current, first.current);
}

}  // namespace
}  // namespace usage_adapter
