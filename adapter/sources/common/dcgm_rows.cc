#include "sources/common/dcgm_rows.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace usage_adapter {
namespace {

using enum DcgmField;
// In the order of DcgmField.
constexpr std::array<DcgmFigure, kDcgmNames.size()> kFigureOfField = {
    &DcgmFigures::util, &DcgmFigures::ratio, &DcgmFigures::engine,   &DcgmFigures::engine,
    &DcgmFigures::used, &DcgmFigures::used,  &DcgmFigures::total,    &DcgmFigures::total,
    &DcgmFigures::free, &DcgmFigures::free,  &DcgmFigures::reserved, &DcgmFigures::reserved};

bool IsInBytes(DcgmField field) {
  return kDcgmNames.at(static_cast<size_t>(field)).ends_with("_BYTES");
}

// Gives NaN for NVIDIA's "no value" sentinels. The lowest four are just under 2 GiB, so they bound
// nothing that is in bytes.
double Normalised(DcgmField field, double value) {
  constexpr double kSentinel = 2'147'483'632;
  constexpr double kLargeSentinel = 0x1p47;
  const bool is_sentinel =
      value >= kSentinel && (!IsInBytes(field) || value < kSentinel + 4 || value >= kLargeSentinel);
  if (value < 0 || is_sentinel) return NAN;
  if (IsInBytes(field)) return value / (1 << 20);
  return field == kEngineActive || field == kEngineRatio ? value * 100 : value;
}

// As FirstLabel(), but Azure gives labels in any case.
std::string_view LabelOf(const SeriesLabels& labels, std::initializer_list<std::string_view> keys) {
  for (const std::string_view wanted : keys) {
    for (const auto& [key, value] : labels) {
      if (key.size() == wanted.size() && !value.empty() && EqualsIgnoringCase(key, wanted))
        return value;
    }
  }
  return "";
}

// "3g.20gb" and "1c.3g.20gb" are both 3.
int SlicesOf(std::string_view profile) {
  for (const std::string& part : Split(profile, '.')) {
    if (part.size() == 2 && (part[1] == 'g' || part[1] == 'G') && part[0] >= '1' && part[0] <= '9')
      return part[0] - '0';
  }
  return 1;
}

std::string_view NodeOf(const SeriesLabels& labels, std::string_view node) {
  if (!node.empty()) return node;
  return LabelOf(labels, {"node", "kubernetes_node", "hostname", "instance"});
}

// As Series::gpu has it, so with a slash only for a MIG instance.
std::string GpuOf(const SeriesLabels& labels, std::string_view node) {
  std::string gpu(LabelOf(labels, {"UUID"}));
  if (gpu.starts_with("gpu-")) gpu.replace(0, 3, "GPU");
  if (gpu.empty())
    gpu = fmt::format("{}-{}", NodeOf(labels, node), LabelOf(labels, {"gpu", "device"}));
  std::ranges::replace(gpu, '/', '-');
  if (const std::string_view instance = LabelOf(labels, {"GPU_I_ID"}); !instance.empty()) {
    gpu += fmt::format("/{}", instance);
  }
  return gpu;
}

Series DeviceOf(const std::string& gpu, const SeriesLabels& labels, std::string_view node) {
  return {.gpu = gpu,
          .node = NodeOf(labels, node),
          .make = "nvidia",
          .model = LabelOf(labels, {"modelName"}),
          .slices = SlicesOf(LabelOf(labels, {"GPU_I_PROFILE"})),
          .node_is_host_name = node.empty()};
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
                           std::span<const Point> points, RowOrigin origin) {
  RETURN_IF_ERROR(status_);
  const std::string gpu = GpuOf(labels, origin.node);
  // Under MIG it is absent, 0 or a sentinel, by version.
  if (field <= kUtilRatio && gpu.find('/') != std::string::npos) return absl::OkStatus();

  const auto [place, is_new] = places_.try_emplace(Lowercase(gpu), devices_.size());
  if (is_new) devices_.push_back({DeviceOf(gpu, labels, origin.node)});
  DcgmDevice& device = devices_[place->second];
  const auto index = static_cast<size_t>(field);
  DcgmPoints& held = device.rows[OwnerOf(labels)].*kFigureOfField.at(index);
  if (held.empty() && ++series_.at(index) > max_series_) {
    status_ =
        BadRequest("{} has more than {} series (limits.series)", kDcgmNames.at(index), max_series_);
    return status_;
  }

  bool shows_ratios = IsInBytes(field);
  for (const Point& point : points) {
    const double value = held.emplace_back(Point{point.time, Normalised(field, point.value)}).value;
    if (std::isnan(value))
      (IsOfMemory(field) ? device.impossible_memory : device.impossible_duty) = point.value;
    shows_ratios = shows_ratios || (field == kUtilRatio && value > std::floor(value));
  }
  if (field != kUtilRatio && !shows_ratios) return absl::OkStatus();
  const std::string_view exporter =
      origin.exporter.empty() ? LabelOf(labels, {"instance", "hostname"}) : origin.exporter;
  if (field == kUtilRatio) device.exporter = exporter;
  if (shows_ratios && !ratio_exporters_.contains(exporter)) ratio_exporters_.emplace(exporter);
  return absl::OkStatus();
}

// Prometheus gives the plain names to its target, which is the exporter, unless told otherwise.
DcgmOwner DcgmRows::OwnerOf(const SeriesLabels& labels) {
  const auto label = [&](std::initializer_list<std::string_view> keys) {
    return Lowercase(LabelOf(labels, keys));
  };
  DcgmOwner owner{label({"exported_namespace", "pod_namespace", "namespace"}),
                  label({"exported_pod", "pod_name", "pod"}),
                  label({"exported_container", "container_name", "container"})};
  if (const std::string plain = label({"pod"}); plain != owner.pod) {
    exporters_.emplace(label({"namespace"}), plain);
  } else if (plain.find("dcgm-exporter") != std::string::npos) {
    return {};
  }
  return owner.pod.empty() || owner.namespace_name.empty() ? DcgmOwner() : owner;
}

void DcgmRows::DisownExporters(DcgmDevice& device) const {
  DcgmFigures& unowned = device.rows[{}];
  for (auto& [owner, figures] : device.rows) {
    if (owner.pod.empty() || !exporters_.contains({owner.namespace_name, owner.pod})) continue;
    for (const DcgmFigure figure : kDcgmFigures) {
      std::ranges::copy(figures.*figure, std::back_inserter(unowned.*figure));
      (figures.*figure).clear();
    }
  }
}

// It is decided for each exporter, never for each value, since 1 is valid on both scales. A pod's
// share proves nothing, as it may pass 1.
void DcgmRows::LearnScales(PercentExporters& percent) const {
  if (std::ssize(percent) > max_series_) percent.clear();
  const auto is_percentage = [](const Point& point) {
    return point.value > 1 && point.value <= 100;
  };
  for (const DcgmDevice& device : devices_) {
    for (const auto& [owner, figures] : device.rows) {
      if (std::ranges::any_of(figures.ratio, is_percentage)) percent.emplace(device.exporter);
      if (owner.pod.empty() && !figures.ratio.empty()) break;
    }
  }
  for (const std::string& exporter : ratio_exporters_) percent.erase(exporter);
}

PerMeasure<SeriesReading> DcgmRows::Finish(PercentExporters* remembered) && {
  PercentExporters of_this_poll;
  PercentExporters& percent = remembered == nullptr ? of_this_poll : *remembered;
  if (CountOf(kUtilRatio) > 0) LearnScales(percent);
  // A GPU that has instances is not counted again as a whole.
  for (const DcgmDevice& device : devices_) {
    const std::string_view physical = device.labels.PhysicalGpu();
    const auto whole =
        device.labels.gpu == physical ? places_.end() : places_.find(Lowercase(physical));
    if (whole != places_.end()) devices_[whole->second].rows.clear();
  }
  places_ = {};

  PerMeasure<SeriesReading> readings;
  for (SeriesReading& reading : readings.values) {
    reading.since = absl::InfiniteFuture();
    reading.series.reserve(devices_.size());
  }
  // Each is freed as its series are made.
  for (; !devices_.empty(); devices_.pop_front()) {
    DcgmDevice& device = devices_.front();
    DisownExporters(device);
    const double ratio_scale = percent.contains(std::string_view(device.exporter)) ? 1 : 100;
    std::move(device).AppendTo(readings[Measure::kNodeDutyCycle], readings[Measure::kDutyCycle],
                               readings[Measure::kMemoryUsage], ratio_scale);
  }
  return readings;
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
