#include "sources/common/dcgm_rows.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace usage_adapter {
namespace {

using enum DcgmField;
using Points = std::vector<Point>;

// The lowest of NVIDIA's "no value" sentinels.
constexpr double kSentinel = 2'147'483'632;

template <typename Fields>
auto& Of(Fields& fields, DcgmField field) {
  return fields.at(static_cast<size_t>(field));
}

// Duty cycles become percentages. The name alone gives the scale: 0.7 may well be 0.7%.
double Normalised(DcgmField field, double value) {
  if (field == kEngineActive) value *= 100;
  const bool possible = value >= 0 && (field <= kEngineActive ? value <= 100 : value < kSentinel);
  return possible ? value : NAN;
}

// "3g.20gb" and "1c.3g.20gb" are both 3.
int SlicesOf(std::string_view profile) {
  for (const std::string& part : Split(profile, '.')) {
    if (part.size() == 2 && part[1] == 'g' && part[0] >= '1' && part[0] <= '9')
      return part[0] - '0';
  }
  return 1;
}

std::string_view NodeOf(const SeriesLabels& labels, std::string_view node) {
  if (!node.empty()) return node;
  return FirstLabel(labels, {"node", "kubernetes_node", "Hostname", "hostname", "instance"});
}

// As Series::gpu has it, so with a slash only for a MIG instance.
std::string GpuOf(const SeriesLabels& labels, std::string_view node) {
  std::string gpu(FirstLabel(labels, {"UUID", "uuid"}));
  if (gpu.empty())
    gpu = fmt::format("{}-{}", NodeOf(labels, node), FirstLabel(labels, {"gpu", "device"}));
  std::ranges::replace(gpu, '/', '-');
  if (const std::string_view instance = FirstLabel(labels, {"GPU_I_ID"}); !instance.empty()) {
    gpu += fmt::format("/{}", instance);
  }
  return gpu;
}

Series DeviceOf(const std::string& gpu, const SeriesLabels& labels, std::string_view node) {
  return {.gpu = gpu,
          .node = NodeOf(labels, node),
          .make = "nvidia",
          .model = FirstLabel(labels, {"modelName"}),
          .slices = SlicesOf(FirstLabel(labels, {"GPU_I_PROFILE"})),
          .node_is_host_name = node.empty()};
}

// Oldest first. Of two points at one time, the earlier in `points` stays.
void SortByTime(Points& points) {
  if (points.size() < 2) return;
  std::ranges::stable_sort(points, {}, &Point::time);
  points.erase(std::ranges::unique(points, {}, &Point::time).begin(), points.end());
}

const Point* PointAt(const Points& points, absl::Time time) {
  const auto point = std::ranges::lower_bound(points, time, {}, &Point::time);
  return point == points.end() || point->time != time ? nullptr : &*point;
}

std::optional<Point> NewestValid(const Points& points) {
  const auto point = std::find_if(points.rbegin(), points.rend(),
                                  [](const Point& one) { return !std::isnan(one.value); });
  return point == points.rend() ? std::nullopt : std::optional(*point);
}

// GPU_UTIL is what GKE's own figure measures, so it wins while it is reported.
template <typename Fields>
DcgmField DutyField(const Fields& fields) {
  const std::optional<Point> util = NewestValid(Of(fields, kGpuUtil));
  const std::optional<Point> engine = NewestValid(Of(fields, kEngineActive));
  if (!util && !engine) return Of(fields, kGpuUtil).empty() ? kEngineActive : kGpuUtil;
  return util && !(engine && engine->time > util->time + absl::Minutes(1)) ? kGpuUtil
                                                                           : kEngineActive;
}

// In MiB, or NaN if it cannot be told.
template <typename Fields>
double MemorySizeOf(const Fields& device) {
  if (const std::optional<Point> total = NewestValid(Of(device, kTotal))) return total->value;
  const double reserved = NewestValid(Of(device, kReserved)).value_or(Point{}).value;
  double size = NAN;
  for (const Point& free : Of(device, kFree)) {
    const Point* used = PointAt(Of(device, kUsed), free.time);
    if (used != nullptr && !std::isnan(used->value + free.value)) {
      size = used->value + free.value + reserved;
    }
  }
  return size;
}

Series::Sampling SamplingOf(DcgmField duty) {
  return duty == kGpuUtil ? Series::Sampling::kSnapshot : Series::Sampling::kLateMean;
}

// `impossible` is the value for which a NaN among the points stands.
void Append(Series series, Points points, double impossible, SeriesReading& reading) {
  if (!points.empty() && std::isnan(points.back().value))
    reading.impossible.emplace_back(series).points = {{points.back().time, impossible}};
  std::erase_if(points, [](const Point& point) { return std::isnan(point.value); });
  if (points.empty()) return;
  series.points = std::move(points);
  reading.series.push_back(std::move(series));
}

}  // namespace

std::optional<DcgmField> FindDcgmField(std::string_view name) {
  for (size_t i = 0; i < kDcgmNames.size(); ++i) {
    if (EqualsIgnoringCase(name, kDcgmNames.at(i))) return static_cast<DcgmField>(i);
  }
  return std::nullopt;
}

std::optional<DcgmField> FindManagedDcgmField(std::string_view type) {
  constexpr std::string_view kService = "prometheus.googleapis.com/";
  if (!type.starts_with(kService)) return std::nullopt;
  type.remove_prefix(kService.size());
  return FindDcgmField(type.substr(0, type.find('/')));
}

absl::Status DcgmRows::Add(DcgmField field, const SeriesLabels& labels,
                           std::span<const Point> points, std::string_view node) {
  RETURN_IF_ERROR(status_);
  const std::string gpu = GpuOf(labels, node);
  // Under MIG it is absent, 0 or a sentinel, by version.
  if (field == kGpuUtil && gpu.find('/') != std::string::npos) return absl::OkStatus();

  const Owner owner = OwnerOf(labels);
  Device& device = devices_[gpu];
  if (device.rows.empty()) device.labels = DeviceOf(gpu, labels, node);
  Points& held = Of(device.rows[owner], field);
  if (held.empty() && ++Of(series_, field) > max_series_) {
    status_ = BadRequest("{} has more than {} series (limits.series)", Of(kDcgmNames, field),
                         max_series_);
    return status_;
  }

  Measure measure = owner.pod.empty() ? Measure::kNodeDutyCycle : Measure::kDutyCycle;
  if (field > kEngineActive) measure = Measure::kMemoryUsage;
  for (const Point& point : points) {
    held.push_back({point.time, Normalised(field, point.value)});
    if (!std::isnan(held.back().value)) continue;
    ++readings_[measure].dropped;
    (measure == Measure::kMemoryUsage ? device.impossible_memory : device.impossible_duty) =
        point.value;
  }
  return absl::OkStatus();
}

// Prometheus gives the plain names to its target, which is the exporter, unless told otherwise.
DcgmRows::Owner DcgmRows::OwnerOf(const SeriesLabels& labels) {
  const auto label = [&](std::initializer_list<std::string_view> keys) {
    return std::string(FirstLabel(labels, keys));
  };
  Owner owner{label({"exported_namespace", "pod_namespace", "namespace"}),
              label({"exported_pod", "pod_name", "pod"}),
              label({"exported_container", "container_name", "container"})};
  if (const std::string plain = label({"pod"}); plain != owner.pod) {
    exporters_.emplace(label({"namespace"}), plain);
  } else if (plain.find("dcgm-exporter") != std::string::npos) {
    return {};
  }
  return owner.pod.empty() || owner.namespace_name.empty() ? Owner() : owner;
}

void DcgmRows::DisownExporters(Device& device) const {
  Fields& unowned = device.rows[{}];
  for (auto& [owner, fields] : device.rows) {
    if (owner.pod.empty() || !exporters_.contains({owner.namespace_name, owner.pod})) continue;
    for (size_t i = 0; i < fields.size(); ++i) {
      std::ranges::copy(std::exchange(fields.at(i), {}), std::back_inserter(unowned.at(i)));
    }
  }
}

void DcgmRows::FinishDevice(Device& device) {
  DisownExporters(device);
  // The device's own row comes first, so pods' rows only fill in where it has no point.
  Fields whole;
  for (auto& [owner, fields] : device.rows) {
    for (size_t i = 0; i < fields.size(); ++i) {
      SortByTime(fields.at(i));
      std::ranges::copy(fields.at(i), std::back_inserter(whole.at(i)));
    }
  }
  std::ranges::for_each(whole, SortByTime);
  device.labels.sampling = SamplingOf(DutyField(whole));
  Append(device.labels, Of(whole, DutyField(whole)), device.impossible_duty,
         readings_[Measure::kNodeDutyCycle]);

  const double memory_size = MemorySizeOf(whole);
  const Fields& unowned = device.rows[{}];
  for (auto& [owner, fields] : device.rows) {
    if (owner.pod.empty()) continue;
    Series series = device.labels;
    series.namespace_name = owner.namespace_name;
    series.pod = owner.pod;
    series.container = owner.container;
    // Only an exporter that gives shares writes the device's row beside a pod's.
    const auto is_share = [&unowned](DcgmField field, const Points& points) {
      return field != kEngineActive && !points.empty() &&
             PointAt(Of(unowned, field), points.back().time) != nullptr;
    };

    const DcgmField duty = DutyField(fields);
    series.sampling = SamplingOf(duty);
    series.own_share = is_share(duty, Of(fields, duty));
    Append(series, std::move(Of(fields, duty)), device.impossible_duty,
           readings_[Measure::kDutyCycle]);
    if (std::isnan(memory_size)) continue;

    Points& used = Of(fields, kUsed);
    series.sampling = Series::Sampling::kUsual;
    series.own_share = is_share(kUsed, used);
    for (Point& point : used) point.value = 100 * point.value / memory_size;
    Append(std::move(series), std::move(used), device.impossible_memory,
           readings_[Measure::kMemoryUsage]);
  }
}

PerMeasure<SeriesReading> DcgmRows::Finish() && {
  // In order, and each freed as its series are made.
  std::map<std::string, Device> sorted;
  while (!devices_.empty()) {
    auto entry = devices_.extract(devices_.begin());
    sorted.emplace(std::move(entry.key()), std::move(entry.mapped()));
  }
  while (!sorted.empty()) {
    auto entry = sorted.extract(sorted.begin());
    const std::string instances = entry.key() + "/";
    const auto next = sorted.lower_bound(instances);
    const bool partitioned = next != sorted.end() && next->first.starts_with(instances);
    if (!partitioned) FinishDevice(entry.mapped());
  }
  for (SeriesReading& reading : readings_.values) reading.since = absl::InfiniteFuture();
  return std::move(readings_);
}

PollResult PollOfGpus(PerMeasure<SeriesReading> readings) {
  PollResult result;
  for (const Measure measure : kAllMeasures) {
    result.readings.emplace(MetricOf(measure), std::move(readings[measure]));
  }
  return result;
}

bool WantsGpus(const PollContext& context) {
  return std::ranges::any_of(kMeasureMetrics, std::bind_front(&PollContext::Wants, &context));
}

}  // namespace usage_adapter
