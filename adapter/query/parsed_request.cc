#include "query/parsed_request.h"

#include <algorithm>

#include "base/text.h"
#include "base/time.h"

namespace usage_adapter {
namespace {

absl::Status ReadBy(const Requirement& term, ParsedRequest& parsed) {
  if (term.op != Operator::kIn) return BadRequest("write `by` as by=KEY or by in (KEY,KEY)");
  parsed.by.insert(parsed.by.end(), term.values.begin(), term.values.end());
  return absl::OkStatus();
}

absl::Status ReadWindow(const Requirement& term, absl::Duration longest, ParsedRequest& parsed) {
  const std::optional<absl::Duration> window =
      term.IsEquality() ? ParseDuration(term.values[0]) : std::nullopt;
  if (!window || *window == absl::ZeroDuration() || parsed.window != absl::ZeroDuration()) {
    return BadRequest("write `window` once, as a duration such as window=90s or window=5m");
  }
  if (*window > longest) {
    return BadRequest("{} is longer than the limit of {} (limits.window)", term.ToString(),
                      DescribeDuration(longest));
  }
  parsed.window = *window;
  return absl::OkStatus();
}

absl::Status ReadReducer(const Requirement& term, ParsedRequest& parsed) {
  if (!term.IsEquality() || parsed.reducer) {
    return BadRequest("write `reduce` or `reducer` once, as in reduce=max");
  }
  if (term.key == "reducer" && term.values[0] == "REDUCE_NONE") {
    parsed.by.emplace_back(parsed.metric->IsPerPod() ? "pod" : "gpu");
    parsed.reducer = kMean;
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(parsed.reducer,
                   Reducer::Find(term.key, term.values[0], !parsed.metric->IsPercentage()));
  return absl::OkStatus();
}

absl::Status ReadTerm(const Requirement& term, const QueryOptions& options, ParsedRequest& parsed) {
  if (term.key == "by") return ReadBy(term, parsed);
  if (term.key == "window") return ReadWindow(term, options.longest_window, parsed);
  if (term.key == "reduce" || (term.key == "reducer" && parsed.metric->subject == Subject::kGpus)) {
    return ReadReducer(term, parsed);
  }
  parsed.filters.push_back(term);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ParsedRequest> ParsedRequest::Parse(const MetricRequest& request,
                                                   const QueryOptions& options) {
  ParsedRequest parsed{.namespace_name = request.namespace_name, .trigger = request.trigger};
  ASSIGN_OR_RETURN(parsed.metric, options.catalogue.Find(request.metric));
  ASSIGN_OR_RETURN(parsed.selector, ParseSelector(request.selector, options));
  // Its keys are Google's alone.
  if (parsed.metric->subject == Subject::kPassThrough) return parsed;
  for (const Requirement& term : parsed.selector.requirements()) {
    RETURN_IF_ERROR(ReadTerm(term, options, parsed));
  }
  return parsed;
}

absl::StatusOr<Selector> ParseSelector(std::string_view text, const QueryOptions& options) {
  ASSIGN_OR_RETURN(Selector selector, Selector::Parse(text));
  if (const auto terms = std::ssize(selector.requirements()); terms > options.max_selector_terms) {
    return BadRequest("the selector has {} terms, and the limit is {} (limits.selectorTerms)",
                      terms, options.max_selector_terms);
  }
  return selector;
}

absl::Status UnknownKeyError(std::string_view key, const Metric& metric,
                             std::vector<std::string> known) {
  known.insert(known.begin(), {"by", "reduce", "window"});
  return BadRequest("{} has no selector key \"{}\"; the nearest is {}. Its keys are {}",
                    metric.name, Excerpt(key, 100), Nearest(key, known), Join(known));
}

absl::Status CheckWindowHeld(absl::Duration window, absl::Duration held) {
  if (window <= held) return absl::OkStatus();
  return Unavailable("window={} is longer than the {} of samples held. Wait, or shorten the window",
                     DescribeDuration(window), DescribeDuration(held));
}

std::string SelectorSpelling(std::string_view value) {
  std::string spelling(value);
  std::ranges::replace_if(spelling, [](char c) { return c == ' ' || c == '/'; }, '-');
  return spelling;
}

bool AcceptsValues(const Requirement& term, std::span<const std::string_view> values) {
  // One value is enough to satisfy `in`, and enough to fail `notin`.
  const bool otherwise = term.Matches(std::nullopt);
  const bool decided = std::ranges::any_of(values, [&](std::string_view value) {
    return term.Matches(value) != otherwise || term.Matches(SelectorSpelling(value)) != otherwise;
  });
  return decided != otherwise;
}

}  // namespace usage_adapter
