// The files that users hand over, and the history's own.

#include <zlib.h>

#include <algorithm>

#include "app/config.h"
#include "check/doctor.h"
#include "check/manifest.h"
#include "fuzz/targets.h"
#include "history/csv_files.h"
#include "history/span_store.h"
#include "kube/client/cluster_access.h"
#include "replay/autoscaler.h"
#include "replay/load.h"
#include "support/fake_clock.h"

namespace usage_adapter {
namespace {

void CheckTimeline(const Timeline& timeline) {
  Millis end = 0;
  for (const Span& span : timeline) {
    Require(span.from >= end && span.to > span.from, "spans are in order, and do not overlap");
    end = span.to;
  }
}

// The fuzzer would never guess a checksum.
std::string WithChecksum(std::string_view bytes) {
  const std::vector<Bytef> copy(bytes.begin(), bytes.end());
  const uLong sum = crc32_z(0, copy.data(), copy.size());
  std::string whole(bytes);
  for (const unsigned shift : {0U, 8U, 16U, 24U}) whole += static_cast<char>(sum >> shift);
  return whole;
}

void ImportCsv(const std::string& path, CsvImportOptions options, const QueuesBySource& held) {
  absl::StatusOr<Input> file = Input::Open(path);
  absl::StatusOr<CsvImport> samples = CsvImport::Read(*file, std::move(options), held);
  if (!samples.ok()) return;
  samples
      ->ForEachPart([](const HistorySeries& series, bool /*begins*/) {
        CheckTimeline(series.timeline);
        Timeline again;
        Require(DecodeSpans(EncodeSpans(series.timeline), again).ok() &&
                    std::ranges::equal(again, series.timeline, {}, &Span::to, &Span::to),
                "what is imported can be stored");
        return absl::OkStatus();
      })
      .IgnoreError();
}

void CheckManifests(std::string_view input) {
  Diagnosis diagnosis;
  if (!DiagnoseFile(std::string(input), "input.yaml", AnswerOptions(), diagnosis).ok()) return;
  Require(JsonDocument::Parse(diagnosis.ToJson(), {}, 10'000).ok(), "check writes valid JSON");
  Require(ReadManifests(diagnosis.ToText(), "output.yaml").ok(), "check writes valid YAML");
}

}  // namespace

void FuzzFiles(std::string_view input) {
  // A few bytes can stand for thousands of spans.
  if (Timeline timeline; DecodeSpans(WithChecksum(input.substr(0, 32)), timeline).ok()) {
    CheckTimeline(timeline);
  }
  const std::string path = AsFile(input);
  ImportCsv(path, {.source = "yarn"}, {});
  static const absl::TimeZone berlin = FindTimeZone("Europe/Berlin").value();
  ImportCsv(path, {.zone = berlin, .date_order = DateOrder::kDayFirst, .max_gap = kDayMs},
            {{"yarn", {{"root", false}, {"root.a", true}}}});
  absl::StatusOr<Input> load = Input::Open(path);
  Load::ReadCsv(*load, berlin, DateOrder::kDayFirst).IgnoreError();
  CheckManifests(input);
  Autoscaler::Read(std::string(input), "input.yaml", std::nullopt).IgnoreError();
}

void FuzzConfig(std::string_view input) {
  const FakeClock clock;
  // Relative paths then name saved replies that exist.
  Config::Parse(std::string(input), "examples/yarn/config.yaml", clock).IgnoreError();
  LoadKubeconfig({AsFile(input)}).IgnoreError();
}

}  // namespace usage_adapter
