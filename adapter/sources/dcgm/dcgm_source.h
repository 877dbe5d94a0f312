// The dcgm source, which scrapes dcgm-exporter on every node. sources/common/ finds the exporters,
// reads their pages, and turns the rows into percentages.

#pragma once

#include <optional>
#include <string_view>

#include "sources/common/dcgm_rows.h"
#include "sources/common/text_format.h"

namespace usage_adapter {

const SourceType& DcgmType();

// A PageReader::Sorter, whose kinds are DcgmFields.
std::optional<int> SortDcgmRow(std::string_view name);
// An error if the page is not dcgm-exporter's.
absl::Status AddDcgmPage(const Page& page, RowOrigin origin, DcgmRows& rows);

}  // namespace usage_adapter
