#include "kube/watch/list_watch.h"

#include "http/client/http_client.h"
#include "os/system.h"
#include "telemetry/log.h"

namespace usage_adapter {
namespace {

// A page is held whole, and a pod is about 8 KiB.
constexpr int kPageSize = 250;
constexpr absl::Duration kListTimeout = absl::Seconds(60);
// Short, because this is also how long a connection that died silently goes unnoticed.
constexpr int kWatchSeconds = 30;
// A watch that has just opened may yet be refused as too old, or be catching up.
constexpr absl::Duration kSettleTime = absl::Milliseconds(400);

ObjectKey KeyOf(Json object) {
  return {object["metadata"]["namespace"].String(), object["metadata"]["name"].String()};
}

}  // namespace

ListWatch::ListWatch(const Clock& clock, KubeApi& api, WatchedResource resource)
    : clock_(clock), api_(api), resource_(std::move(resource)) {}

void ListWatch::Run(const std::stop_token& stop) {
  HealthLog log("watching " + resource_.path);
  int setbacks = 0;
  while (true) {
    const Instant began = clock_.Now();
    const absl::Status outcome = Step(stop);
    if (stop.stop_requested()) return;
    if (!absl::IsOutOfRange(outcome)) log.Record(outcome);
    // A watch that ends at once is a setback too, even with no error, or we would spin.
    if (outcome.ok() && clock_.Now() - began > absl::Seconds(1)) {
      setbacks = 0;
    } else if (!health_.ok()) {
      SleepFor(Backoff(++setbacks, absl::Milliseconds(50), absl::Seconds(2)), stop);
    }
  }
}

absl::Status ListWatch::Step(const std::stop_token& stop) {
  const bool listing = version_.empty();
  const Instant began = clock_.Now();
  absl::Status outcome = listing ? List(stop) : Watch(stop);
  // A watch that the server never ended may have been deaf, and so may the next.
  const bool overran =
      !listing && !outcome.ok() && clock_.Now() - began >= absl::Seconds(kWatchSeconds);
  if (overran || absl::IsOutOfRange(outcome)) version_.clear();
  Report(outcome.ok() && !listing ? Unavailable("the watch is reconnecting") : outcome);
  return outcome;
}

absl::Status ListWatch::List(const std::stop_token& stop) {
  JsonFields keep = FieldsUnder("items.");
  keep.Add("metadata");
  ++lists_;
  std::string next;
  std::string version;
  do {
    const std::string url = Url(
        fmt::format("limit={}{}{}", kPageSize, next.empty() ? "" : "&continue=", UrlEscape(next)));
    ASSIGN_OR_RETURN(const JsonDocument page, api_.Get(url, keep, kListTimeout, stop));
    version = page["metadata"]["resourceVersion"].String();
    if (version.empty()) return Unavailable("the API server's reply is not a list");
    for (const Json object : page["items"].Items()) Upsert(object);
    next = page["metadata"]["continue"].String();
  } while (!next.empty());

  absl::erase_if(seen_in_list_, [&](const auto& seen) {
    if (seen.second != lists_) resource_.on_change({seen.first.first, seen.first.second}, Json());
    return seen.second != lists_;
  });
  version_ = version;
  ReturnFreedMemory();
  return absl::OkStatus();
}

absl::Status ListWatch::Watch(const std::stop_token& stop) {
  std::optional<Instant> opened;
  KubeApi::WatchHandler handler{.keep = FieldsUnder("object."),
                                .on_event = [this](Json event) { return HandleEvent(event); },
                                .on_open =
                                    [&] {
                                      if (!opened) opened = clock_.Now();
                                      if (clock_.Now() - *opened >= kSettleTime) {
                                        Report(absl::OkStatus());
                                      }
                                    }};
  for (const char* field : {"type", "object.code", "object.message", "object.details"})
    handler.keep.Add(field);
  const std::string url =
      Url(fmt::format("watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                      kWatchSeconds, UrlEscape(version_)));
  return api_.Watch(url, handler, absl::Seconds(kWatchSeconds + 5), stop);
}

absl::Status ListWatch::HandleEvent(Json event) {
  const std::string type = event["type"].String();
  const Json object = event["object"];
  if (type == "ERROR") {
    // A server whose history is behind ours, as after a restore, will never get to our version.
    absl::Status error = KubeError(object["code"].Integer().value_or(500), object);
    return ReasonOf(error) == Reason::kResourceVersionTooLarge ? KubeError(410, object) : error;
  }
  if (type == "ADDED" || type == "MODIFIED") Upsert(object);
  if (type == "DELETED") {
    const ObjectKey key = KeyOf(object);
    seen_in_list_.erase({key.namespace_name, key.name});
    resource_.on_change(key, Json());
  }
  version_ = object["metadata"]["resourceVersion"].String();
  return absl::OkStatus();
}

void ListWatch::Upsert(Json object) {
  const ObjectKey key = KeyOf(object);
  seen_in_list_[{key.namespace_name, key.name}] = lists_;
  resource_.on_change(key, object);
}

JsonFields ListWatch::FieldsUnder(const std::string& prefix) const {
  JsonFields keep;
  for (const char* field : {"name", "namespace", "resourceVersion"}) {
    keep.Add(prefix + "metadata." + field);
  }
  for (const std::string_view field : resource_.fields) keep.Add(prefix + std::string(field));
  return keep;
}

std::string ListWatch::Url(const std::string& query) const {
  const std::string& selector = resource_.field_selector;
  return fmt::format("{}?{}{}{}", resource_.path, query,
                     selector.empty() ? "" : "&fieldSelector=", UrlEscape(selector));
}

void ListWatch::Report(const absl::Status& health) {
  if (std::exchange(health_, health) != health) resource_.on_health(health);
}

}  // namespace usage_adapter
