#pragma once

#include <string>
#include <vector>

#include "query/gpu_keys.h"
#include "query/parsed_request.h"

namespace usage_adapter {

// A request for a GPU metric or a user's, checked and understood.
struct GpuQuery {
  static absl::StatusOr<GpuQuery> From(const ParsedRequest& request, const QueryOptions& options);

  bool Accepts(const SeriesRow& row) const;
  // The keys of its filters and of `by`.
  std::vector<const SelectorKey*> Keys() const;

  const Metric* metric = nullptr;
  std::string namespace_name{};
  Selector selector{};
  std::vector<Filter> filters{};
  std::vector<SelectorKey> by{};
  Reducer reducer = kMean;
  // Zero for the newest point alone.
  absl::Duration window{};
  // The filters choose the namespaces, which only crossNamespaceReaders may do.
  bool crosses_namespaces = false;
  // It asks for a workload's figure, not for some other shape or for certain hardware.
  bool bindable = false;
  std::optional<ScalerTrigger> trigger{};
};

}  // namespace usage_adapter
