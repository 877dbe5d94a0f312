#include "support/fleet.h"

#include <algorithm>

#include <gtest/gtest.h>

namespace usage_adapter {
namespace {

Scale ScaleFor(const std::string& app, int64_t spec_replicas, int64_t status_replicas) {
  return {Selector::Parse("app=" + app).value(), spec_replicas, status_replicas};
}

}  // namespace

void Fleet::AddDeployment(const std::string& name, const std::vector<std::optional<double>>& duties,
                          const std::string& namespace_name) {
  state.SetScale(namespace_name, WorkloadRef::Deployment(name),
                 ScaleFor(name, std::ssize(duties), std::ssize(duties)));
  for (size_t i = 0; i < duties.size(); ++i) {
    const std::string pod = fmt::format("{}-{}", name, i);
    pods_[{namespace_name, pod}] = {.name = pod,
                                    .labels = {{"app", name}},
                                    .node = fmt::format("node-{}", i / 2),
                                    .containers = name + "-server",
                                    .created = InstantOf(now - absl::Hours(1)),
                                    .first_ready = InstantOf(now - absl::Hours(1)),
                                    .ready = true};
    if (!duties[i]) continue;
    Report(pod, fmt::format("GPU-{}-{}", namespace_name, pod), *duties[i]).namespace_name =
        namespace_name;
  }
}

void Fleet::SetScale(const std::string& name, int64_t spec_replicas, int64_t status_replicas) {
  state.SetScale("ml", WorkloadRef::Deployment(name),
                 ScaleFor(name, spec_replicas, status_replicas));
}

Pod& Fleet::PodNamed(const std::string& name, const std::string& namespace_name) {
  return pods_.at({namespace_name, name});
}

void Fleet::DeletePod(const std::string& name) {
  pods_.erase({"ml", name});
  state.SetPod({"ml", name}, std::nullopt);
}

Hpa& Fleet::AddHpa(const std::string& name, TargetType type, const std::string& target,
                   const std::string& selector, const std::string& metric) {
  return hpas_[name] = {.name = name,
                        .target = WorkloadRef::Deployment(name),
                        .metrics = {{metric, Selector::Parse(selector).value(), type, target}}};
}

Series& Fleet::Report(const std::string& pod, const std::string& gpu, double percent,
                      Measure measure, const std::string& source) {
  const bool of_node = measure == Measure::kNodeDutyCycle;
  return series[source][measure].emplace_back(
      Series{.namespace_name = of_node ? "" : "ml",
             .pod = of_node ? "" : pod,
             .container = of_node ? "" : pod.substr(0, pod.rfind('-')) + "-server",
             .gpu = gpu,
             .node = of_node ? pod : "",
             .make = "nvidia",
             .model = "Tesla T4",
             .points = {{now, percent}}});
}

Series& Fleet::SeriesOf(const std::string& pod) {
  return *std::ranges::find(series["gke"][Measure::kDutyCycle], SharedString(pod), &Series::pod);
}

void Fleet::Observe() { Snapshot(); }

World Fleet::Snapshot() {
  World world{.now = MomentOf(now)};
  for (const auto& [name, measures] : series) {
    PerMeasure<SeriesReading> readings;
    for (const Measure measure : kAllMeasures) readings[measure].series = measures[measure];
    PollResult poll = PollOfGpus(std::move(readings));
    poll.identity = {"project", "us-central1", "prod"};
    SourceSnapshot snapshot = Unpolled(name, interval, absl::Minutes(5));
    for (const Metric* metric : options.catalogue.Known()) {
      if (user_series.empty() || !metric->name.starts_with("custom_")) continue;
      snapshot.feeds.push_back({std::string(metric->name)});
      poll.readings.emplace(metric->name, SeriesReading{.series = user_series, .most = 1e9});
    }
    snapshot = snapshot.Updated(std::move(poll), world.now, options.longest_window);
    if (failures.contains(name))
      snapshot = snapshot.Updated(failures[name], world.now, options.longest_window);
    world.sources.push_back(std::make_shared<SourceSnapshot>(std::move(snapshot)));
  }
  for (const auto& [key, pod] : pods_) state.SetPod(key, pod);
  for (const auto& [name, hpa] : hpas_) state.SetHpa({"ml", name}, hpa);
  ClusterView view = state.View(world.now.instant);
  view.started = InstantOf(adapter_started);
  view.workloads_health = view.nodes_health = view.services_health = health;
  if (has_cluster) world.cluster = std::make_shared<ClusterView>(std::move(view));
  return world;
}

absl::StatusOr<Answer> Fleet::Ask(const std::string& selector, const std::string& metric,
                                  Trace* trace) {
  return AnswerRequest({asking_namespace, metric, selector}, Snapshot(), options, trace);
}

absl::StatusOr<Answer> Fleet::AskAbout(Subject subject, const std::string& selector,
                                       const std::string& metric) {
  return AnswerRequest({asking_namespace, metric, selector, std::move(subject)}, Snapshot(),
                       options);
}

absl::StatusOr<Answer> Fleet::AskForKeda(const std::string& selector, double target) {
  const ScalerTrigger trigger{"web", target};
  return AnswerPlan(Plan::Make({asking_namespace, "gpu_duty_cycle", selector}, options).value(),
                    Snapshot(), options, nullptr, &trigger);
}

std::vector<int> Fleet::Percents(const std::string& selector, const std::string& metric) {
  const absl::StatusOr<Answer> answer = Ask(selector, metric);
  EXPECT_TRUE(answer.ok()) << selector << ": " << answer.status();
  std::vector<int> percents;
  for (const Item& item : answer.value_or(Answer()).items) {
    percents.push_back(static_cast<int>(item.value));
  }
  return percents;
}

}  // namespace usage_adapter
