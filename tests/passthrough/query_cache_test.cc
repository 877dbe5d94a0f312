#include "passthrough/query_cache.h"

#include <atomic>
#include <future>

#include "support/fake_clock.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

class QueryCacheTest : public testing::Test {
 protected:
  struct Reply {
    // Which fetch it came from, or 0 for none.
    double fetch = 0;
    absl::Status problem;
  };

  std::future<Reply> Ask(const std::string& type = "a", const std::string& namespace_name = "ml") {
    const auto reply = std::make_shared<std::promise<Reply>>();
    cache.Get({.type = type}, namespace_name,
              [reply](const auto& fetched, const absl::Status& problem) {
                reply->set_value({fetched == nullptr ? 0 : fetched->items[0].value, problem});
              });
    return reply->get_future();
  }

  absl::StatusOr<Fetched> Fetch(const GoogleQuery& query, const std::stop_token& stop) {
    const int number = ++fetches;
    while ((hung || query.type.starts_with("slow")) && SleepFor(absl::Milliseconds(1), stop))
      continue;
    if (failure != absl::StatusCode::kOk) return absl::Status(failure, "upstream says no");
    return Fetched{.items = {{.value = static_cast<double>(number)}},
                   .bytes = std::ssize(query.type)};
  }

  FakeClock clock;
  std::atomic<int> fetches = 0;
  std::atomic<bool> hung = false;
  std::atomic<absl::StatusCode> failure = absl::StatusCode::kOk;
  QueryCache cache{clock,
                   {.interval = absl::Minutes(1),
                    .max_age = absl::Minutes(3),
                    .limits = {.queries = 2, .bytes = 10}},
                   [this](const auto& query, const auto& stop) { return Fetch(query, stop); }};
};

TEST_F(QueryCacheTest, IdenticalRequestsShareAFetch) {
  hung = true;
  std::future<Reply> first = Ask();
  std::future<Reply> second = Ask();
  hung = false;
  EXPECT_EQ(first.get().fetch, 1);
  EXPECT_EQ(second.get().fetch, 1);
  EXPECT_EQ(Ask().get().fetch, 1);
  EXPECT_EQ(fetches, 1);
}

TEST_F(QueryCacheTest, AQueryInUseIsRefreshedUnasked) {
  Ask().get();
  clock.Advance(absl::Minutes(1));
  EXPECT_TRUE(Eventually([&] { return fetches == 2; }));
}

TEST_F(QueryCacheTest, AFirstRequestHasADeadlineAndTheFetchGoesOn) {
  hung = true;
  std::future<Reply> reply = Ask();
  clock.Advance(absl::Seconds(5));
  EXPECT_TRUE(Fails(reply.get().problem, Unavailable, "limits.passthroughWait"));
  hung = false;
  EXPECT_EQ(Ask().get().fetch, 1);
}

TEST_F(QueryCacheTest, AResultOutlivesAFailureUntilMaxAge) {
  Ask().get();
  failure = Unavailable.code;
  clock.Advance(absl::Minutes(2));
  ASSERT_TRUE(Eventually([&] { return !Ask().get().problem.ok(); }));
  EXPECT_EQ(Ask().get().fetch, 1);
  clock.Advance(absl::Minutes(2));
  EXPECT_EQ(Ask().get().fetch, 0);
}

TEST_F(QueryCacheTest, ASeriesThatHasGoneIsNotServedFromBefore) {
  Ask().get();
  failure = NotFound.code;
  clock.Advance(absl::Minutes(1));
  EXPECT_TRUE(Eventually([&] { return Ask().get().fetch == 0; }));
}

TEST_F(QueryCacheTest, TheLeastRecentlyUsedQueryMakesRoom) {
  for (const char* type : {"a", "b", "a", "c"}) {
    Ask(type).get();
    clock.Advance(absl::Seconds(1));
  }
  EXPECT_EQ(Ask("a").get().fetch, 1);
  EXPECT_EQ(Ask("b").get().fetch, 4);
}

TEST_F(QueryCacheTest, PastItsLimitsItRefusesByName) {
  EXPECT_TRUE(IsOk(Ask(std::string(10, 'x')).get().problem));
  EXPECT_TRUE(
      Fails(Ask(std::string(11, 'x')).get().problem, Unavailable, "limits.passthroughBytes"));
  hung = true;
  Ask("a");
  Ask("b");
  EXPECT_TRUE(Fails(Ask("c").get().problem, TooManyRequests, "limits.passthroughQueries"));
}

TEST_F(QueryCacheTest, ANamespaceThatAsksForEverythingEvictsOnlyItsOwn) {
  Ask("a", "quiet").get();
  for (const char* type : {"b", "c", "d"}) {
    clock.Advance(absl::Seconds(1));
    Ask(type, "loud").get();
  }
  EXPECT_EQ(Ask("a", "quiet").get().fetch, 1);
}

TEST_F(QueryCacheTest, ANamespaceWhoseQueriesHangDelaysNoOther) {
  Ask("slow-1", "loud");
  Ask("slow-2", "loud");
  EXPECT_TRUE(IsOk(Ask("a", "quiet").get().problem));
}

}  // namespace
}  // namespace usage_adapter
