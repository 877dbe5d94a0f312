// The dcgm source, which scrapes dcgm-exporter on every node, by its URLs or through its Service.
// exposition.h reads each page as it arrives, and sources/common/dcgm_rows.h turns the rows into
// percentages.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/client/kube_api.h"
#include "sources/common/http_options.h"
#include "sources/common/source.h"

namespace usage_adapter {

const SourceType& DcgmType();

struct Exporter {
  std::string url{};
  // Empty unless the cluster says.
  std::string node{};
};

// The Service in front of the exporters.
struct ExporterService {
  // Each ready endpoint once, as the cluster has them now.
  absl::StatusOr<std::vector<Exporter>> List(KubeApi& api, absl::Duration timeout,
                                             const std::stop_token& stop) const;

  std::string namespace_name{};
  std::string name{};
  // A name or a number; empty for the usual one.
  std::string port{};
  std::string scheme = "http";
  std::string path = "/metrics";
};

class DcgmRows;

struct DcgmOptions {
  // Exactly one of these three is set.
  std::vector<std::string> urls{};
  std::optional<ExporterService> service{};
  std::string replay{};
  int64_t concurrency = 128;
  TlsFiles tls{};
  HttpAuth auth{};
  SourceTiming timing{};
  SourceLimits limits{};
};

// Scrapes dcgm-exporter on every node. One that fails costs only its own GPUs.
class DcgmSource final : public Source {
 public:
  DcgmSource(const Clock& clock, DcgmOptions options)
      : clock_(clock), options_(std::move(options)) {}

  absl::StatusOr<PollResult> Poll(const PollContext& context) override;

 private:
  absl::Status Replay(DcgmRows& rows) const;
  absl::Status FindExporters(const PollContext& context);
  // The error of each exporter that failed, by its URL.
  std::map<std::string, absl::Status> ScrapeAll(const ClientTls& tls, DcgmRows& rows,
                                                const std::stop_token& stop);
  absl::StatusOr<HttpCall> CallTo(const Exporter& exporter, const ClientTls& tls) const;

  const Clock& clock_;
  const DcgmOptions options_;

  HttpClient http_;
  std::vector<Exporter> exporters_;
  // By URL, when each exporter that is failing was last tried.
  std::map<std::string, Instant> failing_;
};

}  // namespace usage_adapter
