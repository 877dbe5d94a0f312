#include "sources/common/scraper.h"

#include <algorithm>

namespace usage_adapter {

absl::StatusOr<std::map<std::string, absl::Status>> Scraper::ScrapeAll(
    std::vector<Target> targets, const PageHandler& on_page, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const ClientTls tls, options_.http.tls.Load());
  const std::map<std::string, Past> before = std::exchange(pasts_, {});
  const auto past_of = [&](const Target& target) {
    const auto found = before.find(target.url);
    return found == before.end() ? Past() : found->second;
  };
  // Failing ones take turns with the time that is left, so no number of them can delay the rest.
  std::ranges::stable_sort(targets, {},
                           [&](const Target& target) { return past_of(target).failed; });
  const SourceTiming& timing = options_.timing;
  const Instant last_start =
      clock_.Now() + std::max(timing.interval - timing.timeout, timing.interval / 2);

  std::map<size_t, PageReader> readers;
  const auto make_call = [&](size_t i) -> absl::StatusOr<HttpCall> {
    if (past_of(targets[i]).failed != Instant::InfinitePast() && clock_.Now() > last_start) {
      return Unavailable("it has been failing, and this poll had no time left to try it");
    }
    PageReader& reader = readers.try_emplace(i, sorter_, options_.limits.series).first->second;
    ASSIGN_OR_RETURN(HttpCall call, CallTo(targets[i], tls));
    // libcurl keeps four connections for each call under way. With more targets, each would be
    // closed before its next use.
    call.keeps_connection = std::ssize(targets) <= 4 * options_.concurrency;
    call.on_chunk = std::bind_front(&PageReader::Read, &reader);
    return call;
  };

  std::map<std::string, absl::Status> failures;
  const auto on_end = [&](size_t i, const absl::StatusOr<HttpReply>& reply) {
    const Target& target = targets[i];
    Past past = past_of(target);
    absl::Status outcome = reply.status();
    if (auto reader = readers.extract(i)) {
      const absl::StatusOr<Page> page = PageOf(reply, std::move(reader.mapped()), past);
      outcome = page.ok() ? on_page(target, *page) : page.status();
      past.failed = outcome.ok() ? Instant::InfinitePast() : clock_.Now();
    }
    if (!outcome.ok() || past.unframed_rows > 0) pasts_[target.url] = past;
    if (!outcome.ok())
      failures[target.url] =
          target.node.empty() ? outcome : WithContext("node " + target.node, outcome);
  };
  http_.SendAll({targets.size(), static_cast<size_t>(options_.concurrency), make_call, on_end},
                stop);
  return failures;
}

absl::StatusOr<HttpCall> Scraper::CallTo(const Target& target, const ClientTls& tls) const {
  ASSIGN_OR_RETURN(HttpCall call, options_.http.CallTo(target.url, tls, options_.timing.timeout,
                                                       options_.limits.reply_bytes));
  call.headers.emplace_back("Accept: text/plain");
  if (target.in_cluster) call.proxy = "";
  if (call.tls.server_name.empty()) call.tls.server_name = target.server_name;
  return call;
}

absl::StatusOr<Page> Scraper::PageOf(const absl::StatusOr<HttpReply>& reply, PageReader reader,
                                     Past& past) const {
  RETURN_IF_ERROR(reply.status());
  if (reply->status != 200) return Unavailable("it answered {}", reply->status);
  ASSIGN_OR_RETURN(Page page, std::move(reader).Finish(
                                  reply->content_type.starts_with("application/openmetrics-text"),
                                  clock_.Wall()));
  // Nothing else shows that such a page was cut between two rows, so one that shrinks is believed
  // only the second time.
  const bool is_sure = reply->framed || page.has_end;
  const size_t last_rows = std::exchange(past.unframed_rows, is_sure ? 0 : page.rows.size());
  if (is_sure || page.rows.size() >= last_rows) return page;
  return Unavailable("its page has no length, and fewer rows than the last, so it may be cut off");
}

}  // namespace usage_adapter
