#include "sources/dcgm/dcgm_source.h"

#include "base/text.h"
#include "os/system.h"
#include "sources/common/scraper.h"

namespace usage_adapter {
namespace {

absl::Status Summarise(const std::map<std::string, absl::Status>& failures, size_t exporters) {
  if (failures.empty()) return absl::OkStatus();
  const auto& [url, error] = *failures.begin();
  if (exporters == 1) return Unavailable("{}: {}", url, MessageOf(error));
  return Unavailable("{} of {} exporters failed, such as {}: {}", failures.size(), exporters, url,
                     MessageOf(error));
}

// One exporter that fails costs only its own GPUs.
class ScrapingSource final : public Source {
 public:
  ScrapingSource(const Clock& clock, Discovery discovery, const ScrapeOptions& options)
      : discovery_(std::move(discovery)),
        timeout_(options.timing.timeout),
        max_series_(options.limits.series),
        scraper_(clock, options, SortDcgmRow) {}

  absl::StatusOr<PollResult> Poll(const PollContext& context) override {
    absl::StatusOr<std::vector<Target>> found = discovery_.Find(context, timeout_);
    // While the API server is away, the exporters that it last named are still the best guess.
    absl::Status problem = found.status();
    if (found.ok()) exporters_ = *std::move(found);
    if (exporters_.empty()) return problem.ok() ? discovery_.WhyNone() : problem;

    DcgmRows rows(max_series_);
    std::map<std::string, absl::Status> failures;
    const auto add = [&](const Target& exporter, const Scrape& scrape) {
      const absl::Status added =
          scrape.page.ok() ? AddDcgmPage(*scrape.page, {exporter.node, exporter.url}, rows)
                           : scrape.page.status();
      if (!added.ok())
        failures[exporter.url] =
            exporter.node.empty() ? added : WithContext("node " + exporter.node, added);
      return Scraper::Verdict{.failed = !added.ok()};
    };
    RETURN_IF_ERROR(scraper_.ScrapeAll(exporters_, add, context.stop));
    problem.Update(Summarise(failures, exporters_.size()));
    if (failures.size() == exporters_.size()) return problem;
    RETURN_IF_ERROR(rows.status());

    PerMeasure<SeriesReading> readings = std::move(rows).Finish(&percent_exporters_);
    for (SeriesReading& reading : readings.values) reading.partial_failure = problem;
    return PollOfGpus(std::move(readings));
  }

 private:
  const Discovery discovery_;
  const absl::Duration timeout_;
  const int64_t max_series_;
  Scraper scraper_;
  std::vector<Target> exporters_;
  PercentExporters percent_exporters_;
};

// Reads a saved scrape at each poll, and contacts nothing.
class SavedPageSource final : public Source {
 public:
  SavedPageSource(const Clock& clock, std::string path, SourceLimits limits)
      : clock_(clock), path_(std::move(path)), limits_(limits) {}

  absl::StatusOr<PollResult> Poll(const PollContext& /*context*/) override {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(path_));
    if (std::ssize(text) > limits_.reply_bytes)
      return BadRequest("{} is larger than {} bytes (limits.replyBytes)", path_,
                        limits_.reply_bytes);
    return WithContext(path_, Decode(WithoutByteOrderMark(text)));
  }

 private:
  absl::StatusOr<PollResult> Decode(std::string_view text) const {
    PageReader reader(SortDcgmRow, limits_.series);
    RETURN_IF_ERROR(reader.Read(text));
    const absl::StatusOr<Page> page =
        std::move(reader).Finish(/*open_metrics=*/false, clock_.Wall());
    if (!page.ok())
      return Unavailable("{}. If it is whole, end its last line", MessageOf(page.status()));
    DcgmRows rows(limits_.series);
    RETURN_IF_ERROR(AddDcgmPage(*page, {}, rows));
    return PollOfGpus(std::move(rows).Finish());
  }

  const Clock& clock_;
  const std::string path_;
  const SourceLimits limits_;
};

void ConfigureDcgm(ConfigSection& section, const SourceLimits& limits, const Clock& clock,
                   ConfiguredSource& configured) {
  Discovery discovery(section, {{"metrics", "gpu-metrics"}, 9400, "http://node1:9400/metrics"});
  ScrapeOptions options{.timing = {.interval = absl::Seconds(15), .timeout = absl::Seconds(5)},
                        .limits = limits};
  options.Read(section);
  std::string replay;
  section.ReadPath("replay", replay);

  configured.timing = options.timing;
  if (!replay.empty()) {
    section.RefuseAny({"urls", "service", "selector", "tls", "auth", "headers"},
                      "has no effect with replay; remove one");
    configured.source = std::make_unique<SavedPageSource>(clock, replay, limits);
    return;
  }
  if (discovery.empty())
    section.Refuse("urls",
                   "give either the exporters' urls, or service: NAMESPACE/NAME, or a namespace "
                   "and a selector");
  configured.source = std::make_unique<ScrapingSource>(clock, std::move(discovery), options);
}

}  // namespace

std::optional<int> SortDcgmRow(std::string_view name) {
  if (!EqualsIgnoringCase(name.substr(0, 8), "DCGM_FI_")) return std::nullopt;
  const std::optional<DcgmField> field = FindDcgmField(name);
  return field ? static_cast<int>(*field) : PageReader::kNotKept;
}

absl::Status AddDcgmPage(const Page& page, RowOrigin origin, DcgmRows& rows) {
  if (!page.is_known) return Unavailable("it has no DCGM_FI_ metric; is this dcgm-exporter?");
  for (const Page::Row& row : page.rows)
    RETURN_IF_ERROR(
        rows.Add(static_cast<DcgmField>(row.kind), row.labels, {&row.point, 1}, origin));
  return absl::OkStatus();
}

const SourceType& DcgmType() {
  static const SourceType type{.name = "dcgm",
                               .metrics = {kMeasureMetrics.begin(), kMeasureMetrics.end()},
                               .configure = ConfigureDcgm};
  return type;
}

}  // namespace usage_adapter
