#include "on_call/event_writer.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "kube/registration/objects.h"
#include "tls/openssl.h"

namespace usage_adapter {
namespace {

constexpr absl::Duration kPerWrite = absl::Milliseconds(200);
constexpr int kBurst = 25;
constexpr absl::Duration kIdlePause = absl::Milliseconds(500);

// In the order of HpaState.
constexpr auto kEventReasons =
    std::to_array<const char*>({"", "", "AtMax", "Starved", "Blind", "Refused"});

std::string EventNameOf(const TroubleReport& report) {
  const std::string digest = Sha256(
      fmt::format("{}/{}/{}/{}", report.hpa.name, report.uid, report.metric, NameOf(report.state)));
  const std::string start = report.hpa.name.substr(0, 200);
  return start.substr(0, start.find_last_not_of(".-") + 1) + "." +
         absl::BytesToHexString(digest.substr(0, 8));
}

nlohmann::json NewEvent(const TroubleReport& report) {
  const auto& [namespace_name, name] = report.hpa;
  return {{"apiVersion", "v1"},
          {"kind", "Event"},
          {"metadata", {{"name", EventNameOf(report)}, {"namespace", namespace_name}}},
          {"involvedObject",
           {{"apiVersion", "autoscaling/v2"},
            {"kind", "HorizontalPodAutoscaler"},
            {"namespace", namespace_name},
            {"name", name},
            {"uid", report.uid}}},
          {"type", "Warning"},
          {"reason", kEventReasons.at(static_cast<size_t>(report.state))},
          {"message", report.message},
          {"source", {{"component", "usage-adapter"}}},
          {"reportingComponent", "usage-adapter"},
          {"count", std::max<int64_t>(1, report.spells)},
          {"firstTimestamp", FormatRfc3339(report.time)},
          {"lastTimestamp", FormatRfc3339(report.time)}};
}

}  // namespace

void EventWriter::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    const auto has_reports = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return !waiting_.empty();
    };
    do {
      MutexLock lock(mutex_);
      submitted_.wait(lock, stop, has_reports);
    } while (SleepFor(Step(stop), stop));
  });
}

void EventWriter::Submit(TroubleReport report) {
  MutexLock lock(mutex_);
  const auto [place, is_new] =
      waiting_[report.hpa.namespace_name].try_emplace(EventNameOf(report), report);
  submitted_.notify_one();
  if (is_new) return;
  TroubleReport& held = place->second;
  if (report.time < held.time) std::swap(report, held);
  report.spells += held.spells;
  if (held.spells > 0) report.clear_since = held.clear_since;
  held = std::move(report);
}

// Namespaces take turns, so that one with many HPAs in trouble does not hold up the others' Events.
std::optional<TroubleReport> EventWriter::Take() {
  MutexLock lock(mutex_);
  if (waiting_.empty()) return std::nullopt;
  auto next = waiting_.upper_bound(last_namespace_);
  if (next == waiting_.end()) next = waiting_.begin();
  auto& [name, reports] = *next;
  last_namespace_ = name;
  const auto oldest =
      std::ranges::min_element(reports, {}, [](const auto& entry) { return entry.second.time; });
  TroubleReport report = std::move(reports.extract(oldest).mapped());
  if (reports.empty()) waiting_.erase(next);
  return report;
}

absl::Duration EventWriter::Step(const std::stop_token& stop) {
  std::optional<TroubleReport> report = Take();
  if (!report) return kIdlePause;
  const absl::Status outcome = Write(*report, stop);
  if (stop.stop_requested()) return absl::ZeroDuration();
  // A Conflict is another replica's write, which the next try will see.
  const bool raced = absl::IsAborted(outcome);
  if (!raced) log_.Record(outcome, clock_.Now());
  if (!raced && !outcome.ok()) ++errors_;
  // A refusal may be one namespace's alone, and would only be repeated.
  const bool is_down = absl::IsUnavailable(outcome) || absl::IsResourceExhausted(outcome);
  if (raced || is_down) Submit(*std::move(report));
  failures_ = is_down ? failures_ + 1 : 0;
  if (is_down) return Backoff(failures_, absl::Seconds(1), absl::Minutes(1));

  const Instant now = clock_.Now();
  paid_until_ = std::max(paid_until_, now) + kPerWrite;
  return std::max(absl::ZeroDuration(), paid_until_ - now - (kBurst - 1) * kPerWrite);
}

absl::Status EventWriter::Write(const TroubleReport& report, const std::stop_token& stop) {
  const std::string events = fmt::format("/api/v1/namespaces/{}/events", report.hpa.namespace_name);
  const std::string path = events + "/" + EventNameOf(report);
  ASSIGN_OR_RETURN(const std::optional<JsonDocument> existing, GetIfExists(api_, path, stop));
  if (!existing) return api_.Post(events, DumpJson(NewEvent(report)), {}, stop).status();

  const absl::Time last =
      ParseRfc3339((*existing)["lastTimestamp"].String()).value_or(absl::InfinitePast());
  // An Event's times are whole seconds.
  const bool counts = last + absl::Seconds(1) <= report.clear_since;
  if (!counts && report.time - last < kRenewal / 2) return absl::OkStatus();
  const nlohmann::json patch = {
      {"metadata", {{"resourceVersion", (*existing)["metadata"]["resourceVersion"].String()}}},
      {"count", (*existing)["count"].Integer().value_or(0) + (counts ? report.spells : 0)},
      {"message", report.message},
      {"lastTimestamp", FormatRfc3339(report.time)}};
  return api_.Patch(path, KubeApi::PatchType::kMerge, DumpJson(patch), stop).status();
}

}  // namespace usage_adapter
