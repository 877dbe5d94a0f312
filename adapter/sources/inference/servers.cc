#include "sources/inference/servers.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "model/quantity.h"

namespace usage_adapter {
namespace {

// The rows of one name, or those of them that have one value of a label.
struct Gauge {
  std::string_view name{};
  std::string_view label{};
  std::string_view value{};
};

enum Part { kRunning, kWaiting, kSwapped, kCache, kOldCache, kParts };

struct Server {
  std::string_view name;
  // By Part. Every figure of the cache is from 0 to 1.
  std::array<Gauge, kParts> gauges;
  // What to do when its page lacks one of those.
  std::string_view if_absent;
};

constexpr size_t kMostModels = 100;
constexpr Gauge kNone{};
constexpr std::string_view kTensorRtRequests = "nv_trt_llm_request_metrics";

// The first that has a row on a page is that page's, since Triton's own rows come beside its
// backends'.
// clang-format off
constexpr auto kServers = std::to_array<Server>({
    {"vLLM",
     {{{"vllm:num_requests_running"}, {"vllm:num_requests_waiting"}, {"vllm:num_requests_swapped"},
       {"vllm:kv_cache_usage_perc"}, {"vllm:gpu_cache_usage_perc"}}},
     "start it without --disable-log-stats"},
    {"SGLang",
     {{{"sglang:num_running_reqs"}, {"sglang:num_queue_reqs"}, kNone, {"sglang:token_usage"}}},
     "start it with --enable-metrics"},
    {"TGI",
     {{{"tgi_batch_current_size"}, {"tgi_queue_size"}}},
     "its first request creates that, but never under its TensorRT-LLM or llama.cpp backend"},
    {"Triton's TensorRT-LLM",
     {{{kTensorRtRequests, "request_type", "active"}, {kTensorRtRequests, "request_type", "waiting"}, kNone,
       {"nv_trt_llm_kv_cache_block_metrics", "kv_cache_block_type", "fraction"}}},
     "use a newer version of that backend"},
    {"trtllm-serve",
     {{{"trtllm_num_requests_running"}, {"trtllm_num_requests_waiting"}, kNone, {"trtllm_kv_cache_utilization"}}},
     "turn on its metrics"},
    {"NIM",
     {{{"num_requests_running"}, {"num_requests_waiting"}, kNone, {"gpu_cache_usage_perc"}}},
     "turn on its metrics"},
    {"llama-server",
     {{{"llamacpp:requests_processing"}, {"llamacpp:requests_deferred"}}},
     "start it with --metrics"},
    {"Triton",
     {{kNone, {"nv_inference_pending_request_count"}}},
     "use 23.09 or later"},
});
// clang-format on

// A page with such a name is a model server's, even if it has none of those gauges.
constexpr auto kPrefixes = std::to_array<std::string_view>(
    {"vllm:", "sglang:", "tgi_", "nv_inference_", "trtllm_", "llamacpp:"});

// A row's kind is its name's place here.
const std::vector<std::string_view>& GaugeNames() {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> all;
    for (const Server& server : kServers) {
      for (const Gauge& gauge : server.gauges) {
        if (!gauge.name.empty()) all.push_back(gauge.name);
      }
    }
    return all;
  }();
  return names;
}

std::string_view NameOf(const Page::Row& row) {
  return GaugeNames()[static_cast<size_t>(row.kind)];
}

// A model's name is all that an answer repeats of a page, so it is kept short and plain.
std::string ModelOf(const Page::Row& row) {
  std::string name(FirstLabel(row.labels, {"model_name", "model"}).substr(0, 128));
  std::ranges::replace_if(
      name,
      [](unsigned char c) {
        return !absl::ascii_isalnum(c) &&
               std::string_view("-_./:@").find(static_cast<char>(c)) == std::string_view::npos;
      },
      '_');
  return name;
}

struct Tally {
  double sum = 0;
  int engines = 0;
};
// By model.
using Tallies = std::map<std::string, Tally>;

class ServerPage {
 public:
  ServerPage(const Server& server, const Page& page) : server_(server), page_(page) {}

  ServerFigures Figures() const {
    return {Count({kRunning, kWaiting, kSwapped}), Count({kWaiting, kSwapped}), CacheUsage()};
  }

 private:
  absl::StatusOr<ModelValues> Count(std::initializer_list<Part> parts) const {
    std::map<std::string, double> counts;
    for (const Part part : parts) {
      ASSIGN_OR_RETURN(const Tallies tallies, Read(part, kLargestQuantity / 1e6));
      if (tallies.empty() && part != kSwapped) return Lacks(part);
      for (const auto& [model, tally] : tallies) counts[model] += tally.sum;
    }
    return ModelValues(counts.begin(), counts.end());
  }

  absl::StatusOr<ModelValues> CacheUsage() const {
    for (const Part part : {kCache, kOldCache}) {
      ASSIGN_OR_RETURN(const Tallies tallies, Read(part, 1));
      ModelValues percents;
      for (const auto& [model, tally] : tallies)
        percents.emplace_back(model, 100 * tally.sum / tally.engines);
      if (!percents.empty()) return percents;
    }
    return Lacks(kCache);
  }

  // Each engine has requests of its own. Its ranks and processes repeat them, or give 0, and its
  // priorities split them, so its largest row is its figure.
  absl::StatusOr<Tallies> Read(Part part, double most) const {
    const Gauge& gauge = server_.gauges.at(part);
    std::map<std::array<std::string_view, 3>, const Page::Row*> engines;
    for (const Page::Row& row : page_.rows) {
      if (NameOf(row) != gauge.name || FirstLabel(row.labels, {gauge.label}) != gauge.value)
        continue;
      if (std::isnan(row.point.value) || row.point.value < 0 || row.point.value > most)
        return Unavailable("its {} has an impossible value", gauge.name);
      const Page::Row*& largest = engines[{FirstLabel(row.labels, {"model_name", "model"}),
                                           FirstLabel(row.labels, {"version"}),
                                           FirstLabel(row.labels, {"engine", "dp_rank"})}];
      if (largest == nullptr || row.point.value > largest->point.value) largest = &row;
    }
    Tallies tallies;
    for (const auto& [engine, row] : engines) {
      // A page may have any number of models, and each name is a series to hold.
      const std::string model = ModelOf(*row);
      Tally& tally = tallies[tallies.size() < kMostModels || tallies.contains(model) ? model : ""];
      tally = {tally.sum + row->point.value, tally.engines + 1};
    }
    return tallies;
  }

  absl::Status Lacks(Part part) const {
    const Gauge& gauge = server_.gauges.at(part);
    if (gauge.name.empty()) {
      return NotFound("{} does not publish {}; use {}", server_.name,
                      part == kCache ? "the use of its KV cache" : "its running requests",
                      kInferenceMetrics.at(server_.gauges[kRunning].name.empty() ? 1 : 0));
    }
    return NotFound(
        "{} does not publish {}{}; {}", server_.name, gauge.name,
        gauge.label.empty() ? "" : fmt::format("{{{}=\"{}\"}}", gauge.label, gauge.value),
        server_.if_absent);
  }

  const Server& server_;
  const Page& page_;
};

}  // namespace

std::optional<int> SortServerRow(std::string_view name) {
  const std::vector<std::string_view>& names = GaugeNames();
  if (const auto found = std::ranges::find(names, name); found != names.end())
    return static_cast<int>(found - names.begin());
  const bool is_known = std::ranges::any_of(
      kPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
  return is_known ? std::optional(PageReader::kNotKept) : std::nullopt;
}

ServerFigures ReadFigures(const Page& page) {
  for (const Server& server : kServers) {
    const auto is_its = [&](const Page::Row& row) {
      return std::ranges::count(server.gauges, NameOf(row), &Gauge::name) > 0;
    };
    if (std::ranges::any_of(page.rows, is_its)) return ServerPage(server, page).Figures();
  }
  ServerFigures figures;
  figures.fill(NotFound("{}", MessageOf(WhyNoPage(200))));
  return figures;
}

absl::Status WhyNoPage(int http_status) {
  switch (http_status) {
    case 200:
      return Unavailable(
          "its page has no gauge of requests. vLLM has none under --disable-log-stats, SGLang none "
          "without --enable-metrics, and TGI none before its first request");
    case 401:
    case 403:
      return Unavailable(
          "it answered {}. Give its API key as the source's auth.bearerTokenFile, and set its "
          "namespace so that no other gets the key",
          http_status);
    case 404:
      return Unavailable(
          "it answered 404. SGLang needs --enable-metrics, and Triton --allow-metrics");
    case 501:
      return Unavailable("it answered 501. llama-server needs --metrics");
    default:
      return Unavailable("it answered {}{}", http_status,
                         http_status / 100 == 3 ? ", and no redirect is followed" : "");
  }
}

}  // namespace usage_adapter
