// The gridengine source. It gets the output of Grid Engine's commands, from a folder, from a web
// server or by running them, and decoders.h turns each into readings. Accounting files are not
// polled: report/ reads them.

#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "sources/common/http_options.h"
#include "sources/common/source.h"
#include "sources/gridengine/decoders.h"

namespace usage_adapter {

const SourceType& GridEngineType();

// One command's output.
struct DumpKind {
  std::string_view file;
  std::string_view command;
};

inline constexpr DumpKind kShareDump{"share_mon.txt", "sge_share_mon -c 1 -u -n"};
inline constexpr DumpKind kQueueDump{"queues.xml", "qstat -g c -xml"};
inline constexpr DumpKind kJobDump{"jobs.xml", "qstat -f -F slots -xml -u *"};
inline constexpr DumpKind kSettingsDump{"sched_conf.txt", "qconf -ssconf"};
// These three tell of limits and switches that a cell may not use, so a folder may lack them.
inline constexpr DumpKind kHostDump{"hosts.xml", "qhost -F slots -xml"};
inline constexpr DumpKind kJobDetailsDump{"job_details.xml", "qstat -j * -xml"};
inline constexpr DumpKind kGlobalConfDump{"global_conf.txt", "qconf -sconf"};

struct Dump {
  std::string text{};
  absl::Time written{};
};

struct DumpOptions {
  // With neither, the commands are run.
  std::string directory{};
  std::string url{};
  TlsFiles tls{};
  HttpAuth auth{};
  absl::Duration timeout{};
  int64_t max_bytes = 0;
};

// Gets dumps from a folder, from a web server or from the commands themselves. For one thread.
class DumpFetcher {
 public:
  DumpFetcher(const Clock& clock, DumpOptions options)
      : clock_(clock), options_(std::move(options)) {}

  // NotFound if there is no such dump. An empty one, which a failed command leaves, is an error.
  absl::StatusOr<Dump> Fetch(const DumpKind& kind, const std::stop_token& stop);
  // The file, URL or command, for messages.
  std::string Origin(const DumpKind& kind) const;

 private:
  absl::StatusOr<Dump> FromFile(const std::string& path) const;
  absl::StatusOr<Dump> FromUrl(const std::string& url, const std::stop_token& stop);
  absl::StatusOr<Dump> FromCommand(const DumpKind& kind, const std::stop_token& stop) const;

  const Clock& clock_;
  const DumpOptions options_;
  HttpClient http_;
};

// Polls a Grid Engine cell. A dump that fails costs only the metrics that need it.
class GridEngineSource final : public Source {
 public:
  GridEngineSource(const Clock& clock, DumpOptions dumps, absl::Duration max_age,
                   int64_t max_series);

  absl::StatusOr<PollResult> Poll(const PollContext& context) override;

  // Settings seldom change, so their dumps may be of any age.
  absl::StatusOr<ShareSettings> ReadShareSettings(const SettingsOverrides& overrides) override;

 private:
  template <typename T>
  using Decoder = absl::StatusOr<T> (*)(std::string_view);

  // What a dump holds, and when it was written.
  template <typename T>
  struct Dated {
    T content{};
    absl::Time time = absl::InfiniteFuture();
  };

  template <typename T>
  absl::StatusOr<Dated<T>> Read(const DumpKind& kind, Decoder<T> decode,
                                const std::stop_token& stop);
  absl::Status CheckAge(const DumpKind& kind, absl::Time time) const;
  template <typename T>
  absl::StatusOr<Dated<T>> ReadFresh(const DumpKind& kind, Decoder<T> decode,
                                     const std::stop_token& stop);

  absl::StatusOr<QueueReadings> ReadShares(const std::stop_token& stop);
  absl::StatusOr<QueueReading> ReadUsage(const absl::StatusOr<Dated<JobList>>& jobs,
                                         const std::stop_token& stop);
  absl::StatusOr<QueueReading> ReadPending(const absl::StatusOr<Dated<JobList>>& jobs,
                                           const std::stop_token& stop);

  const Clock& clock_;
  DumpFetcher fetcher_;
  const absl::Duration max_age_;
  const int64_t max_series_;
};

}  // namespace usage_adapter
