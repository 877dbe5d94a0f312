#include <atomic>

#include "sources/common/scraper.h"
#include "sources/inference/servers.h"
#include "support/loopback.h"
#include "support/matchers.h"

namespace usage_adapter {
namespace {

TEST(ScraperTest, ATenantWhoseServersHangCostsAnotherNoPage) {
  std::atomic<int> hung_calls = 0;
  const auto hung = StartServer([&](const HttpRequest&, const Responder&) { ++hung_calls; });
  const auto well = StartServer(
      Replying([](const HttpRequest&) { return HttpResponse{.body = "tgi_queue_size 1\n"}; }));
  std::vector<Target> targets;
  for (int i = 0; i < 50; ++i)
    targets.push_back({.url = fmt::format("{}/{}", hung->Url(), i), .tenant = "loud"});
  for (int i = 0; i < 20; ++i)
    targets.push_back({.url = fmt::format("{}/{}", well->Url(), i), .tenant = "quiet"});

  const SystemClock clock;
  Scraper scraper(clock,
                  {.concurrency = 2,
                   .timing = {.interval = absl::Seconds(3), .timeout = absl::Seconds(3)},
                   .distrusts = true},
                  SortServerRow);
  std::string order;
  const auto note = [&](const Target&, const Scrape& scrape) {
    order += scrape.page.ok() ? '.' : 'x';
    EXPECT_TRUE(scrape.page.ok() || ReasonOf(scrape.page.status()) == Reason::kNotAnswering);
    return Scraper::Verdict{.failed = !scrape.page.ok()};
  };

  ASSERT_TRUE(IsOk(scraper.ScrapeAll(targets, note, {}, [&] { order += '!'; })));
  EXPECT_LT(order.find(".!"), order.find('x'));
  EXPECT_EQ(std::ranges::count(order, '.'), 20);
  EXPECT_EQ(std::pair(std::ranges::count(order, 'x'), hung_calls.load()), std::pair(50L, 2));
}

}  // namespace
}  // namespace usage_adapter
