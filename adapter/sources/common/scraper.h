#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sources/common/discovery.h"
#include "sources/common/http_options.h"
#include "sources/common/text_format.h"

namespace usage_adapter {

struct ScrapeOptions {
  HttpOptions http{};
  int64_t concurrency = 128;
  SourceTiming timing{};
  SourceLimits limits{};
};

// Scrapes many servers at once, on the caller's thread. One that is down, slow or endless costs
// only its own page.
class Scraper {
 public:
  // An error is that target's failure.
  using PageHandler = std::function<absl::Status(const Target&, const Page&)>;

  Scraper(const Clock& clock, ScrapeOptions options, PageReader::Sorter sorter)
      : clock_(clock), options_(std::move(options)), sorter_(std::move(sorter)) {}

  // Hands over each page that came whole, and gives the error of each other target, by its URL.
  absl::StatusOr<std::map<std::string, absl::Status>> ScrapeAll(std::vector<Target> targets,
                                                                const PageHandler& on_page,
                                                                const std::stop_token& stop);

 private:
  // What is remembered of a target from one poll to the next.
  struct Past {
    // When it was last tried, if it is failing.
    Instant failed = Instant::InfinitePast();
    size_t unframed_rows = 0;
  };

  absl::StatusOr<HttpCall> CallTo(const Target& target, const ClientTls& tls) const;
  absl::StatusOr<Page> PageOf(const absl::StatusOr<HttpReply>& reply, PageReader reader,
                              Past& past) const;

  const Clock& clock_;
  const ScrapeOptions options_;
  const PageReader::Sorter sorter_;
  HttpClient http_;
  // By URL. A target that is well has none.
  std::map<std::string, Past> pasts_;
};

}  // namespace usage_adapter
