#include "sources/common/scraper.h"

#include <algorithm>
#include <deque>

namespace usage_adapter {
namespace {

// libcurl keeps four connections for each call under way, and that many tenants may use all their
// calls at once.
constexpr int64_t kSpare = 4;
constexpr int64_t kLargestDistrustedPage = int64_t{8} << 20;
constexpr size_t kMostDistrustedKept = 256 << 10;

}  // namespace

void ScrapeOptions::Read(ConfigSection& section) {
  http = HttpOptions::Read(section, section.Section("auth"));
  timing.Read(section);
  // A poll is published when its slowest scrape ends, by when the others must still be fresh.
  timing.timeout = std::min(timing.timeout, timing.interval);
  section.Read("concurrency", concurrency);
}

// The scrapes of one poll. Tenants take turns to begin one.
class Scraper::Round {
 public:
  Round(Scraper& scraper, ClientTls tls, std::vector<Target> targets, const Handler& handler)
      : scraper_(scraper),
        options_(scraper.options_),
        handler_(handler),
        tls_(std::move(tls)),
        before_(std::exchange(scraper.pasts_, {})),
        last_start_(scraper.clock_.Now() +
                    std::max(options_.timing.interval - options_.timing.timeout,
                             options_.timing.interval / 2)),
        // With more targets, each connection would be closed before its next use.
        keeps_connections_(std::ssize(targets) <= kSpare * options_.concurrency) {
    // Failing ones take turns with the time that is left, so no number of them can delay the rest.
    std::ranges::stable_sort(targets, {},
                             [&](const Target& target) { return PastOf(target).failed; });
    for (Target& target : targets) Enqueue(std::move(target));
  }

  std::optional<size_t> Next() {
    if (turns_.empty() || std::ssize(running_) >= kSpare * options_.concurrency)
      return std::nullopt;
    Tenant& tenant = *turns_.front();
    turns_.pop_front();
    tenant.has_turn = false;
    ++tenant.running;
    running_.try_emplace(begun_, Running{std::move(tenant.waiting.front()), scraper_.clock_.Now()});
    tenant.waiting.pop_front();
    GiveTurn(tenant);
    return begun_++;
  }

  // Whether a page has been kept waiting by the scrapes that are still under way.
  bool TakeOverdueNews() {
    if (running_.empty() || scraper_.clock_.Now() - oldest_news_ < options_.timing.interval / 10)
      return false;
    oldest_news_ = Instant::InfiniteFuture();
    return true;
  }

  absl::StatusOr<HttpCall> MakeCall(size_t number) {
    auto& [target, began, reader] = running_.at(number);
    const bool is_suspect =
        PastOf(target).failed != Instant::InfinitePast() || tenants_.at(target.tenant).has_failed;
    if (is_suspect && began > last_start_) {
      return Unavailable.Because(Reason::kNotAnswering)(
          "this poll had no time left to try it, as it or others like it fail");
    }
    const bool distrusts = options_.distrusts;
    const bool is_capped = distrusts && options_.limits.reply_bytes > kLargestDistrustedPage;
    reader.emplace(scraper_.sorter_, options_.limits.series,
                   distrusts ? kMostDistrustedKept : SIZE_MAX);
    ASSIGN_OR_RETURN(HttpCall call, options_.http.CallTo(target.url, tls_, options_.timing.timeout,
                                                         is_capped ? kLargestDistrustedPage
                                                                   : options_.limits.reply_bytes));
    if (is_capped) call.limit_name.clear();
    call.headers.emplace_back("Accept: text/plain");
    if (target.in_cluster) call.proxy = "";
    if (call.tls.server_name.empty()) call.tls.server_name = target.server_name;
    call.quotes_server = !distrusts;
    call.keeps_connection = keeps_connections_;
    call.on_chunk = std::bind_front(&PageReader::Read, &*reader);
    return call;
  }

  void End(size_t number, const absl::StatusOr<HttpReply>& reply) {
    auto ended = running_.extract(number);
    auto& [target, began, reader] = ended.mapped();
    const Instant now = scraper_.clock_.Now();
    Past past = PastOf(target);
    const bool was_tried = reader.has_value();
    Scrape scrape{reply.ok() && reader ? PageOf(*reply, *std::move(reader), past) : reply.status(),
                  reply.ok() ? reply->status : 0};
    if (!reply.ok() && now - began >= 0.99 * options_.timing.timeout)
      scrape.page = Unavailable.Because(Reason::kNotAnswering)("{}", MessageOf(reply.status()));
    Verdict verdict = handler_(target, scrape);
    if (!verdict.failed) oldest_news_ = std::min(oldest_news_, now);
    if (was_tried) past.failed = verdict.failed ? now : Instant::InfinitePast();
    if (verdict.failed || past.unframed_rows > 0) scraper_.pasts_[target.url] = past;

    Tenant& tenant = tenants_.at(target.tenant);
    --tenant.running;
    tenant.has_failed = tenant.has_failed || (verdict.failed && !target.tenant.empty());
    if (verdict.instead) Enqueue(*std::move(verdict.instead));
    GiveTurn(tenant);
  }

 private:
  struct Tenant {
    std::deque<Target> waiting{};
    int64_t running = 0;
    bool has_turn = false;
    // It may then fail in any number, so none of its scrapes begins late.
    bool has_failed = false;
  };
  struct Running {
    Target target;
    Instant began;
    // Absent if it was not tried.
    std::optional<PageReader> reader{};
  };

  Past PastOf(const Target& target) const {
    const auto found = before_.find(target.url);
    return found == before_.end() ? Past() : found->second;
  }

  void Enqueue(Target target) {
    Tenant& tenant = tenants_[target.tenant];
    tenant.waiting.push_back(std::move(target));
    GiveTurn(tenant);
  }

  void GiveTurn(Tenant& tenant) {
    if (tenant.has_turn || tenant.waiting.empty() || tenant.running >= options_.concurrency) return;
    tenant.has_turn = true;
    turns_.push_back(&tenant);
  }

  absl::StatusOr<Page> PageOf(const HttpReply& reply, PageReader reader, Past& past) const {
    if (reply.status != 200) return Unavailable("it answered {}", reply.status);
    ASSIGN_OR_RETURN(Page page, std::move(reader).Finish(
                                    reply.content_type.starts_with("application/openmetrics-text"),
                                    scraper_.clock_.Wall()));
    // Nothing else shows that such a page was cut between two rows, so one that shrinks is believed
    // only the second time.
    const bool is_sure = reply.framed || page.has_end;
    const size_t last_rows = std::exchange(past.unframed_rows, is_sure ? 0 : page.rows.size());
    if (is_sure || page.rows.size() >= last_rows) return page;
    return Unavailable(
        "its page has no length, and fewer rows than the last, so it may be cut off");
  }

  Scraper& scraper_;
  const ScrapeOptions& options_;
  const Handler& handler_;
  const ClientTls tls_;
  const std::map<std::string, Past> before_;
  const Instant last_start_;
  const bool keeps_connections_;
  std::map<std::string, Tenant> tenants_;
  std::deque<Tenant*> turns_;
  std::map<size_t, Running> running_;
  size_t begun_ = 0;
  Instant oldest_news_ = Instant::InfiniteFuture();
};

absl::Status Scraper::ScrapeAll(std::vector<Target> targets, const Handler& handler,
                                const std::stop_token& stop,
                                const std::function<void()>& meanwhile) {
  ASSIGN_OR_RETURN(ClientTls tls, options_.http.tls.Load());
  Round round(*this, std::move(tls), std::move(targets), handler);
  const auto next = [&] {
    if (meanwhile && round.TakeOverdueNews()) meanwhile();
    return round.Next();
  };
  http_.SendAll(
      {next, std::bind_front(&Round::MakeCall, &round), std::bind_front(&Round::End, &round)},
      stop);
  return absl::OkStatus();
}

}  // namespace usage_adapter
