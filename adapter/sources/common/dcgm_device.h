#pragma once

#include <array>
#include <map>
#include <string>

#include <absl/container/inlined_vector.h>

#include "model/series.h"

namespace usage_adapter {

// Empty for the device's own row.
struct DcgmOwner {
  std::string namespace_name{};
  std::string pod{};
  std::string container{};

  auto operator<=>(const DcgmOwner&) const = default;
};

// A scrape gives one.
using DcgmPoints = absl::InlinedVector<Point, 1>;

// One owner's points. Duty cycles are percentages, and memory is in MiB. A sentinel is kept as NaN,
// since its row still shows how the GPU is shared.
struct DcgmFigures {
  DcgmPoints util{};
  // This is as it came, until its exporter's scale is known.
  DcgmPoints ratio{};
  DcgmPoints engine{};
  DcgmPoints used{};
  DcgmPoints total{};
  DcgmPoints free{};
  DcgmPoints reserved{};
};

using DcgmFigure = DcgmPoints DcgmFigures::*;

inline constexpr std::array kDcgmFigures = {
    &DcgmFigures::util,  &DcgmFigures::ratio, &DcgmFigures::engine,  &DcgmFigures::used,
    &DcgmFigures::total, &DcgmFigures::free,  &DcgmFigures::reserved};

// All the rows of one GPU or MIG instance.
struct DcgmDevice {
  // Adds its series to the readings of the three measures. `ratio_scale` is 100 for a true ratio.
  void AppendTo(SeriesReading& node_duty, SeriesReading& duty, SeriesReading& memory,
                double ratio_scale) &&;

  Series labels{};
  SharedString exporter{};
  std::map<DcgmOwner, DcgmFigures> rows{};
  // The last values that NaN stands for, as they came.
  double impossible_duty = 0;
  double impossible_memory = 0;
};

}  // namespace usage_adapter
