#include "os/system.h"
#include "sources/common/http_options.h"
#include "sources/gridengine/grid_engine_source.h"

namespace usage_adapter {
namespace {

void ConfigureGridEngine(ConfigSection& section, const SourceLimits& limits, const Clock& clock,
                         ConfiguredSource& configured) {
  SourceTiming timing{
      .interval = absl::Seconds(15), .timeout = absl::Seconds(10), .max_age = absl::Minutes(5)};
  timing.Read(section);
  DumpOptions dumps{.tls = TlsFiles::Read(section.Section("tls")),
                    .auth = HttpAuth::Read(section.Section("auth")),
                    .timeout = timing.timeout,
                    .max_bytes = limits.reply_bytes};
  bool run = false;
  section.ReadPath("directory", dumps.directory);
  section.Read("url", dumps.url);
  section.Read("run", run);
  if (int{!dumps.directory.empty()} + int{!dumps.url.empty()} + int{run} != 1) {
    section.Refuse("directory", "give exactly one of directory, url and run: true");
  }
  if (FileExists(dumps.directory) && !FileExists(dumps.directory + "/.")) {
    section.Refuse("directory", "expected the folder that holds the dumps");
  }
  if (dumps.url.empty()) {
    section.RefuseAny({"tls", "auth"}, "has no effect without url; remove it");
  } else {
    CheckServerUrl(section, "url", dumps.url, "http://qmaster/dumps");
  }

  // They need not be there yet: qmaster makes the file when the first job ends.
  section.Read("accounting", configured.accounting);
  for (std::string& path : configured.accounting) path = section.PathTo(path);
  configured.timing = timing;
  configured.source =
      std::make_unique<GridEngineSource>(clock, std::move(dumps), timing.max_age, limits.series);
}

}  // namespace

const SourceType& GridEngineType() {
  static const SourceType type{
      .name = "gridengine",
      .metrics = {"queue_usage", "queue_pending_slots", "share_usage", "share_entitlement",
                  "share_usage_of_entitlement"},
      .configure = ConfigureGridEngine,
      .if_stale = "its dump is older than maxAge; check the cron job that writes it",
      .keeps_shares = true};
  return type;
}

}  // namespace usage_adapter
