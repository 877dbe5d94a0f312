#include "sources/yarn/apps.h"

#include <algorithm>
#include <array>

#include "sources/yarn/reply.h"

namespace usage_adapter {
namespace {

constexpr std::array kPreemptionFields = {
    std::pair("numNonAMContainerPreempted", &Preempted::tasks),
    std::pair("numAMContainerPreempted", &Preempted::am_containers),
    std::pair("preemptedResourceMB", &Preempted::mb),
    std::pair("preemptedResourceVCores", &Preempted::vcores),
};

// A total never falls, so one absurd figure would spoil it for good.
double Plausible(Json number, double most) {
  const double value = number.Number().value_or(0);
  return value > 0 && value < most ? value : 0;
}

// The brackets around an application: {"apps": {"app": [
constexpr int64_t kListDepth = 3;

}  // namespace

JsonFields AppsFields(bool with_usage) {
  std::vector<std::string_view> keys = {"apps",  "app",         "id",          "queue",
                                        "state", "startedTime", "elapsedTime", "finishedTime"};
  for (const auto& [key, field] : kPreemptionFields) keys.emplace_back(key);
  if (with_usage) {
    keys.insert(keys.end(),
                {"launchTime", "appNodeLabelExpression", "memorySeconds", "vcoreSeconds"});
  }
  return JsonFields::AtAnyDepth(keys);
}

YarnApp DecodeApp(Json json) {
  const std::string state = json["state"].String();
  const auto time = [&](const char* key) {
    return static_cast<int64_t>(Plausible(json[key], 1e13));
  };
  YarnApp app{
      .id = json["id"].String(),
      .queue = json["queue"].String(),
      .finished = state == "FINISHED" || state == "FAILED" || state == "KILLED",
      .latest_ms = time("startedTime") == 0 ? 0 : time("startedTime") + time("elapsedTime")};
  if (app.finished) app.latest_ms = time("finishedTime");
  // startedTime is when it was submitted.
  app.started_ms = std::max(time("startedTime"), time("launchTime"));
  app.node_label = json["appNodeLabelExpression"].String();
  if (json["memorySeconds"].Exists()) app.mb_seconds = Plausible(json["memorySeconds"], 1e18);
  app.vcore_seconds = Plausible(json["vcoreSeconds"], 1e18);
  for (const auto& [key, field] : kPreemptionFields) {
    app.preempted.*field = Plausible(json[key], 1e12);
  }
  return app;
}

bool HasPreemptionFigures(Json json) {
  return std::ranges::any_of(kPreemptionFields,
                             [&](const auto& field) { return json[field.first].Exists(); });
}

void AppListReader::Read(std::string_view bytes) {
  size_t copied = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    // Most bytes are in strings, where only these two matter.
    if (in_string_ && !escaped_) {
      while (i + 1 < bytes.size() && bytes[i] != '"' && bytes[i] != '\\') ++i;
    }
    const int64_t before = depth_;
    Track(bytes[i]);
    if (depth_ == before || !in_list_) continue;
    if (bytes[i] == '{' && before == kListDepth) element_start_ = rest_.size() + i - copied;
    if (bytes[i] != '}' || depth_ != kListDepth || element_start_ == 0) continue;
    rest_ += bytes.substr(copied, i + 1 - copied);
    copied = i + 1;
    EndElement();
  }
  rest_ += bytes.substr(copied);
}

void AppListReader::Track(char c) {
  if (in_string_) {
    in_string_ = escaped_ || c != '"';
    escaped_ = !escaped_ && c == '\\';
  } else if (c == '"') {
    in_string_ = true;
  } else if (c == '{' || c == '[') {
    if (++depth_ == kListDepth) in_list_ = c == '[';
  } else if (c == '}' || c == ']') {
    --depth_;
  }
}

void AppListReader::EndElement() {
  const size_t start = std::exchange(element_start_, 0);
  const std::string_view text = std::string_view(rest_).substr(start);
  const absl::StatusOr<JsonDocument> app =
      ParseYarnJson(std::string(text), keep_, max_nesting_ - kListDepth);
  if (!app.ok()) return;
  Add(app->root());
  const auto lines = static_cast<size_t>(std::ranges::count(text, '\n'));
  rest_.resize(start);
  rest_.append(" 0 ").append(lines, '\n');
}

void AppListReader::Add(Json app) {
  apps_.push_back(DecodeApp(app));
  has_preemptions_ = has_preemptions_ || HasPreemptionFigures(app);
}

absl::StatusOr<std::vector<YarnApp>> AppListReader::Finish() && {
  ASSIGN_OR_RETURN(const JsonDocument reply, ParseYarnJson(std::move(rest_), keep_, max_nesting_));
  if (!reply.root().Has("apps")) return Unavailable("the reply is not a list of applications");
  const std::vector<Json> listed = ListOf(reply["apps"]["app"]);
  // A list of one may come as a bare object.
  if (apps_.empty() && listed.size() == 1) Add(listed[0]);
  if (apps_.size() != listed.size() || std::ranges::count(apps_, "", &YarnApp::id) > 0) {
    return Unavailable("an application in the reply has no id");
  }
  if (!has_preemptions_ && !apps_.empty()) {
    return NotFound("its applications have no preemption figures, which need Hadoop 2.7 or later");
  }
  return std::move(apps_);
}

}  // namespace usage_adapter
