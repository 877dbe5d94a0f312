#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"

namespace usage_adapter {

// What an hour of each model of GPU costs.
class GpuPrices {
 public:
  struct Price {
    // Empty for the price of all models that no other is for.
    std::string model{};
    double amount = 0;
  };

  // Each is P or MODEL=P.
  static absl::StatusOr<GpuPrices> Parse(std::span<const std::string> flags);

  // A price is for each model whose name has its words, so A100 is for "NVIDIA A100-SXM4-80GB", and
  // A10 is not. Of several, the longest counts. Null if there is none.
  const Price* For(std::string_view model) const;
  const std::vector<Price>& all() const { return prices_; }

 private:
  std::vector<Price> prices_;
};

// In lower case, with one space between words and at each end.
std::string WordsOfModel(std::string_view model);

}  // namespace usage_adapter
