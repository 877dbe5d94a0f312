#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sources/common/text_format.h"

namespace usage_adapter {

inline constexpr auto kInferenceMetrics = std::to_array<std::string_view>(
    {"inference_requests", "inference_requests_waiting", "inference_kv_cache_usage"});

// One metric's value for each model of a server. The name is empty where the server gives none.
using ModelValues = std::vector<std::pair<std::string, double>>;
// In the order of kInferenceMetrics. A figure that the server does not publish is NotFound.
using ServerFigures = std::array<absl::StatusOr<ModelValues>, kInferenceMetrics.size()>;

// A PageReader::Sorter.
std::optional<int> SortServerRow(std::string_view name);

// Tells the kind of server from its page's names, and reads its figures. No I/O.
ServerFigures ReadFigures(const Page& page);

// Why a place that gave this HTTP status, or with 200 a page of no known name, has no figures.
absl::Status WhyNoPage(int http_status);

}  // namespace usage_adapter
