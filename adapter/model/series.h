#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "base/shared_string.h"

namespace usage_adapter {

struct Point {
  // When it was measured, not when it was fetched, by the clock of whoever stamped it.
  absl::Time time;
  double value = 0;

  bool operator==(const Point&) const = default;
};

// A source's own labels on a series.
using SeriesLabels = std::vector<std::pair<std::string, std::string>>;

// The value of the first of `keys` that has one, or "".
inline std::string_view FirstLabel(const SeriesLabels& labels,
                                   std::initializer_list<std::string_view> keys) {
  for (const std::string_view wanted : keys) {
    for (const auto& [key, value] : labels) {
      if (key == wanted && !value.empty()) return value;
    }
  }
  return "";
}

// One GPU as one container or node reports it, or one series of a user's metric. What a source does
// not know is empty.
struct Series {
  // What each point covers, where an HPA has to allow for it.
  enum class Sampling : uint8_t {
    kUsual,
    // It is one instant's value, which is often 0 or 100.
    kSnapshot,
    // It is a mean over half a minute, which may have ended half a minute before the point's time.
    kLateMean,
  };

  SharedString namespace_name{};
  SharedString pod{};
  SharedString container{};
  // The device's UUID, and for a MIG instance "UUID/ID".
  SharedString gpu{};
  SharedString node{};
  SharedString make{};
  SharedString model{};
  // For a user's metric, or a model server's. They are sorted.
  SeriesLabels labels{};
  // A MIG instance's size, in slices of its GPU.
  int slices = 1;
  // The value is this pod's part of a shared GPU, not the whole device's.
  bool own_share = false;
  // `node` is only what the exporter calls its host, which may be no node's name.
  bool node_is_host_name = false;
  // The value is the device's, because its exporter cannot see pods' processes and gives each a
  // share of 0.
  bool shares_unseen = false;
  Sampling sampling = Sampling::kUsual;
  std::vector<Point> points{};

  // The GPU that this is, or is an instance of.
  std::string_view PhysicalGpu() const {
    return std::string_view(gpu).substr(0, gpu.str().find('/'));
  }

  bool operator==(const Series&) const = default;
};

// The cluster that a source reads, in Google's terms.
struct ClusterIdentity {
  std::string project{};
  std::string location{};
  std::string cluster{};

  auto operator<=>(const ClusterIdentity&) const = default;
};

// Why a pod that was asked for a figure gave none. The reason is kNotAnswering if it took too long,
// as the busiest may.
struct PodFailure {
  SharedString namespace_name{};
  SharedString pod{};
  absl::Status why{};
};

// What one poll found for one metric: unchecked, in any order, and perhaps with repeats.
struct SeriesReading {
  // It holds every point after this time, and replaces what earlier polls said of them.
  // InfiniteFuture only adds to those.
  absl::Time since = absl::InfinitePast();
  std::vector<Series> series{};
  // A series that it lacks has ended, and does not wait for maxAge, unless its pod has failed.
  bool lists_every_series = false;
  // A greater value is impossible.
  double most = 100;
  // Impossible values that the decoder has already left out.
  int64_t dropped = 0;
  // The series whose newest value is one of those, each with that point alone.
  std::vector<Series> impossible{};
  // Its series are whatever each namespace exports, so what is wrong with one's must stay there.
  bool of_tenants = false;
  // By namespace, why it has none of them.
  std::map<std::string, absl::Status, std::less<>> failures{};
  std::vector<PodFailure> pod_failures{};
  // What went wrong with the part of the poll that is missing, if any is.
  absl::Status partial_failure{};
};

}  // namespace usage_adapter
