#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sources/common/discovery.h"
#include "sources/common/http_options.h"
#include "sources/common/text_format.h"

namespace usage_adapter {

struct ScrapeOptions {
  // Overrides the defaults with the keys that every source which scrapes has.
  void Read(ConfigSection& section);

  HttpOptions http{};
  // For each tenant.
  int64_t concurrency = 128;
  SourceTiming timing{};
  SourceLimits limits{};
  // Anyone may run these servers. Their pages are held to tighter limits, and no error quotes them.
  bool distrusts = false;
};

struct Scrape {
  // An error has the reason kNotAnswering if time ran out.
  absl::StatusOr<Page> page;
  // 0 if no reply came.
  int http_status = 0;
};

// Scrapes many servers at once, on the caller's thread. One that is down, slow or endless costs
// only its own page, and one tenant's many cost only that tenant's.
class Scraper {
 public:
  struct Verdict {
    bool failed = false;
    // Another place to try for the same server.
    std::optional<Target> instead{};
  };
  // It is called once for each target.
  using Handler = std::function<Verdict(const Target&, const Scrape&)>;

  Scraper(const Clock& clock, ScrapeOptions options, PageReader::Sorter sorter)
      : clock_(clock), options_(std::move(options)), sorter_(std::move(sorter)) {}

  // While some are slow, it calls `meanwhile` within a tenth of the interval of each page that
  // comes.
  absl::Status ScrapeAll(std::vector<Target> targets, const Handler& handler,
                         const std::stop_token& stop, const std::function<void()>& meanwhile = {});

 private:
  class Round;

  // What is remembered of a target from one poll to the next.
  struct Past {
    // When it was last tried, if it is failing.
    Instant failed = Instant::InfinitePast();
    size_t unframed_rows = 0;
  };

  const Clock& clock_;
  const ScrapeOptions options_;
  const PageReader::Sorter sorter_;
  HttpClient http_;
  // By URL. A target that is well has none.
  std::map<std::string, Past> pasts_;
};

}  // namespace usage_adapter
