#include <array>

#include "model/timeline.h"

namespace usage_adapter {
namespace {

// The median of the five spacings nearest to the one after sample `i`.
Millis UsualSpacing(const Timeline& samples, size_t i) {
  if (samples.size() == 1) return kMinuteMs;
  std::array<Millis, 5> spacings{};
  const size_t count = std::min(spacings.size(), samples.size() - 1);
  const size_t first = std::min(i < 2 ? 0 : i - 2, samples.size() - 1 - count);
  for (size_t k = 0; k < count; ++k) {
    spacings.at(k) = samples[first + k + 1].from - samples[first + k].from;
  }
  const std::span near(spacings.data(), count);
  const auto median = near.begin() + static_cast<ptrdiff_t>((count - 1) / 2);
  std::ranges::nth_element(near, median);
  return *median;
}

bool IsGap(Millis spacing, Millis usual) {
  return spacing > 4 * usual || (2 * spacing > 3 * usual && spacing > usual + 15 * kMinuteMs);
}

}  // namespace

void InferEnds(Timeline& samples, std::optional<Millis> max_gap) {
  for (size_t i = 0; i < samples.size(); ++i) {
    Span& sample = samples[i];
    const Millis spacing = i + 1 < samples.size() ? samples[i + 1].from - sample.from : kEndOfTime;
    if (sample.to != 0) {
      sample.to = std::min(sample.to, sample.from + spacing);
      sample.over_100 = std::min(sample.over_100, sample.length());
      continue;
    }
    const Millis usual = std::min(UsualSpacing(samples, i), max_gap.value_or(kEndOfTime));
    const bool gap = max_gap ? spacing > *max_gap : IsGap(spacing, usual);
    sample = Span::Sample(sample.from, sample.from + (gap ? usual : spacing), sample.value);
  }
}

}  // namespace usage_adapter
