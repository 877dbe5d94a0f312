#include "model/timeline.h"

#include <array>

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

Span Cut(const Span& span, Millis from, Millis to, Unit unit) {
  from = std::max(from, span.from);
  to = std::min(to, span.to);
  if (unit == Unit::kTotal) return Span::Sample(from, to, from == span.from ? span.value : 0);
  const double part = static_cast<double>(span.over_100) / static_cast<double>(span.length());
  return {from, to, span.value, span.peak,
          static_cast<Millis>(part * static_cast<double>(to - from))};
}

void Clip(Timeline& timeline, Millis from, Millis to, Unit unit) {
  timeline.erase(std::ranges::lower_bound(timeline, to, {}, &Span::from), timeline.end());
  timeline.erase(timeline.begin(), std::ranges::upper_bound(timeline, from, {}, &Span::to));
  if (timeline.empty()) return;
  timeline.front() = Cut(timeline.front(), from, to, unit);
  timeline.back() = Cut(timeline.back(), from, to, unit);
}

Timeline Overlay(const Timeline& top, const Timeline& beneath, Unit unit) {
  Timeline result;
  result.reserve(top.size() + beneath.size());
  auto next = top.begin();
  for (const Span& low : beneath) {
    Millis from = result.empty() ? low.from : std::max(low.from, result.back().to);
    for (; next != top.end() && next->from < low.to; ++next) {
      if (from < next->from) result.push_back(Cut(low, from, next->from, unit));
      result.push_back(*next);
      from = std::max(from, next->to);
    }
    if (from < low.to) result.push_back(from == low.from ? low : Cut(low, from, low.to, unit));
  }
  result.insert(result.end(), next, top.end());
  return result;
}

Timeline Underlay(Timeline held, const Timeline& later, Unit unit) {
  if (held.empty() || later.empty() || held.back().to <= later.front().from) {
    held.insert(held.end(), later.begin(), later.end());
    return held;
  }
  for (const Span& span : unit == Unit::kTotal ? std::span(later) : std::span<const Span>()) {
    const auto hiding = std::ranges::upper_bound(held, span.from, {}, &Span::to);
    if (hiding != held.end() && hiding->from <= span.from)
      *hiding = Span::Sample(hiding->from, hiding->to, hiding->value + span.value);
  }
  return Overlay(held, later, unit);
}

Timeline Without(const Timeline& timeline, const Timeline& cover) {
  Timeline rest;
  for (const Span& span : timeline) {
    Millis from = span.from;
    for (auto next = std::ranges::upper_bound(cover, from, {}, &Span::to);
         next != cover.end() && next->from < span.to; ++next) {
      if (from < next->from) rest.push_back(Cut(span, from, next->from, Unit::kCount));
      from = next->to;
    }
    if (from < span.to) rest.push_back(Cut(span, from, span.to, Unit::kCount));
  }
  return rest;
}

Timeline FillGaps(Timeline held, const Timeline& more, Unit unit) {
  auto next = more.begin();
  for (size_t i = 0; unit == Unit::kTotal && i < held.size(); ++i) {
    double rise = held[i].value;
    for (; next != more.end() && next->from < held[i].from; ++next) {
      if (i == 0 || next->from >= held[i - 1].to) rise -= next->value;
    }
    held[i] = Span::Sample(held[i].from, held[i].to, std::max(rise, 0.0));
  }
  return Overlay(held, more, unit);
}

Timeline RollUp(const Timeline& timeline, Unit unit) {
  constexpr Millis kQuarter = 15 * kMinuteMs;
  Timeline rolled;
  for (const Span& span : timeline) {
    if (rolled.empty() || rolled.back().to != span.from || span.length() > kQuarter ||
        rolled.back().from / kQuarter != span.from / kQuarter) {
      rolled.push_back(span);
    } else if (Span& last = rolled.back(); unit == Unit::kTotal) {
      last = Span::Sample(last.from, span.to, last.value + span.value);
    } else {
      const double weight =
          static_cast<double>(span.length()) / static_cast<double>(span.to - last.from);
      last = {last.from, span.to, last.value + (span.value - last.value) * weight,
              std::max(last.peak, span.peak), last.over_100 + span.over_100};
    }
  }
  return rolled;
}

Timeline JoinEqual(const Timeline& timeline) {
  Timeline joined;
  for (const Span& span : timeline) {
    if (joined.empty() || !joined.back().Join(span)) joined.push_back(span);
  }
  return joined;
}

const Span* SpanAt(const Timeline& timeline, Millis time) {
  const auto span = std::ranges::upper_bound(timeline, time, {}, &Span::to);
  return span != timeline.end() && span->from <= time ? &*span : nullptr;
}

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
