#include "report/prices.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace usage_adapter {

std::string WordsOfModel(std::string_view model) {
  std::string words = " ";
  for (const char c : Lowercase(model) + " ") {
    if (absl::ascii_isalnum(static_cast<unsigned char>(c))) {
      words += c;
    } else if (words.back() != ' ') {
      words += ' ';
    }
  }
  return words;
}

absl::StatusOr<GpuPrices> GpuPrices::Parse(std::span<const std::string> flags) {
  GpuPrices prices;
  for (const std::string_view flag : flags) {
    const size_t equals = flag.rfind('=');
    const bool has_model = equals != std::string_view::npos;
    const std::string model(has_model ? Trim(flag.substr(0, equals)) : "");
    const std::optional<double> amount = ParseNumber(Trim(flag.substr(equals + 1)));
    if (!amount || *amount < 0 || *amount > 1e9 || (has_model && WordsOfModel(model) == " "))
      return BadRequest("expected the price of a GPU-hour, such as 2.5 or A100=2.5, not \"{}\"",
                        Excerpt(flag, 100));
    if (std::ranges::count(prices.prices_, WordsOfModel(model),
                           [](const Price& price) { return WordsOfModel(price.model); }) > 0)
      return BadRequest("there are two prices for {}",
                        has_model ? Excerpt(model, 100) : "every model");
    prices.prices_.push_back({model, *amount});
  }
  std::ranges::stable_sort(prices.prices_, std::greater(),
                           [](const Price& price) { return WordsOfModel(price.model).size(); });
  return prices;
}

const GpuPrices::Price* GpuPrices::For(std::string_view model) const {
  if (prices_.empty()) return nullptr;
  const std::string words = WordsOfModel(model);
  const auto price = std::ranges::find_if(prices_, [&](const Price& one) {
    return words.find(WordsOfModel(one.model)) != std::string::npos;
  });
  return price == prices_.end() ? nullptr : &*price;
}

}  // namespace usage_adapter
