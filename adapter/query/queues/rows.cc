#include <algorithm>

#include "base/text.h"
#include "base/time.h"
#include "query/query.h"
#include "query/queues/queues.h"

namespace usage_adapter {
namespace {

struct Candidate {
  const SourceSnapshot* source;
  const Feed* feed;
  absl::StatusOr<std::vector<const QueueSeries*>> selected;
  // It has current data, so a NotFound is sure.
  bool fresh;
};

Candidate Consider(const Plan& plan, const SourceSnapshot& source, Instant now) {
  const Feed& feed = source.FeedOf(*plan.metric);
  const std::span<const Instant> polls = feed.queues->polls();
  if (!polls.empty() && now - polls.back() <= source.max_age) {
    return {&source, &feed, SelectSeries(plan, feed.queues->All()), true};
  }
  const bool stale = feed.status.ok() || ReasonOf(feed.status) == Reason::kStale;
  const ErrorMaker error =
      absl::IsNotFound(feed.status)
          ? NotFound
          : Unavailable.Because(stale ? Reason::kStale : Reason::kSourceFailing);
  const std::string_view cause = feed.status.ok() ? source.if_stale : MessageOf(feed.status);
  return {&source, &feed,
          error("no fresh {}: source {}: {}", plan.metric->name, source.name, cause), false};
}

absl::StatusOr<std::vector<Candidate>> ChooseSources(const Plan& plan, const World& world) {
  std::vector<Candidate> candidates;
  std::vector<std::string> names;
  for (const auto& source : world.sources) {
    names.push_back(source->name);
    if (plan.Admits(Field::kSource, source->name)) {
      candidates.push_back(Consider(plan, *source, world.now.instant));
    }
  }
  if (candidates.empty()) {
    return NotFound("no source matches the selector. Those with queues are {}", ListSome(names));
  }
  const absl::Status first = candidates.front().selected.status();
  std::erase_if(candidates, [](const Candidate& candidate) {
    return candidate.fresh && absl::IsNotFound(candidate.selected.status());
  });
  if (candidates.empty()) return first;
  if (candidates.size() > 1 && !plan.GroupsBy(Field::kSource)) {
    return BadRequest("several sources could answer; add source={} or source={} to the selector",
                      candidates[0].source->name, candidates[1].source->name);
  }
  return candidates;
}

// The earlier poll that a total's increase is measured from. There are at least two polls.
Instant PollAtWindowStart(absl::Duration window, std::span<const Instant> polls) {
  INVARIANT(polls.size() >= 2);
  return std::ranges::min(polls.first(polls.size() - 1), {}, [&](Instant poll) {
    return absl::AbsDuration(polls.back() - window - poll);
  });
}

// A total's increase, or another figure's mean, over the window that ends at the latest poll.
double ValueOver(const Plan& plan, const QueueSeries& series, std::span<const Instant> polls) {
  const double latest = series.changes.back().value;
  if (plan.window == absl::ZeroDuration()) return latest;
  if (plan.metric->unit == Unit::kTotal) {
    // What a queue had when it was first seen may be of any age.
    const HeldPoint* before = series.At(PollAtWindowStart(plan.window, polls));
    return latest - (before == nullptr ? series.changes.front() : *before).value;
  }
  const Instant start = polls.back() - plan.window;
  std::vector<double> values;
  for (const Instant poll : polls) {
    const HeldPoint* point = series.At(poll);
    if (poll > start && point != nullptr) values.push_back(point->value);
  }
  return kMean.Apply(std::move(values));
}

absl::Status CheckWindow(const Plan& plan, const Candidate& candidate) {
  if (plan.window == absl::ZeroDuration()) return absl::OkStatus();
  const std::span<const Instant> polls = candidate.feed->queues->polls();
  const absl::Duration span = polls.back() - polls.front();
  // Each poll stands for the interval before it, but an increase needs a poll at its start too.
  if (plan.metric->unit != Unit::kTotal) {
    return CheckWindowHeld(plan.window, span + candidate.source->interval);
  }
  RETURN_IF_ERROR(CheckWindowHeld(plan.window, span));
  const absl::Duration measured = polls.back() - PollAtWindowStart(plan.window, polls);
  if (absl::AbsDuration(measured - plan.window) <= candidate.source->max_age / 2) {
    return absl::OkStatus();
  }
  return Unavailable(
      "source {} was not polled near the start of window={}, so the increase is unknown. This "
      "clears as the window moves on",
      candidate.source->name, DescribeDuration(plan.window));
}

std::string Describe(const QueueKey& key) {
  if (!key.user.empty()) {
    return key.user.str() + (key.project.empty() ? "" : " in project " + key.project.str());
  }
  if (!key.project.empty()) return "project " + key.project.str();
  return (key.cohort.empty() ? key.queue.str() : "cohort " + key.cohort.str()) +
         (key.partition.empty() ? "" : " in partition " + key.partition.str());
}

// Shows which resource is the dominant one. Its rows follow `series` in the table.
void TraceResources(const QueueSeries& series, const QueueTable& table, Trace& trace) {
  if (!series.key.resource.empty()) return;
  std::vector<std::string> shares;
  for (const QueueSeries& next :
       table.All().subspan(static_cast<size_t>(&series - table.All().data()) + 1)) {
    if (next.key.resource.empty()) break;
    if (!next.missing.ok()) continue;
    shares.push_back(fmt::format("{} {:.4g}%", next.key.resource, next.changes.back().value));
  }
  if (shares.empty()) return;
  trace.steps.push_back(fmt::format("{} now has {}, of which {:.4g}% counts", Describe(series.key),
                                    Join(shares), series.changes.back().value));
}

// Whether the request asks for this very row, rather than for whatever there is.
bool IsNamed(const Plan& plan, const QueueKey& key,
             const std::vector<const QueueSeries*>& selected) {
  const auto lists = [&](Field field) {
    return std::ranges::any_of(plan.filters, [&](const Filter& filter) {
      return filter.key.field == field && filter.requirement.op == Operator::kIn;
    });
  };
  if (plan.metric->scope == Scope::kShare) {
    return plan.by.empty() && (lists(Field::kUser) || lists(Field::kProject));
  }
  const Field field = key.cohort.empty() ? Field::kQueue : Field::kCohort;
  if (plan.GroupsBy(field) || (!lists(field) && key.queue != kRootQueue)) return false;
  return lists(Field::kPartition) || std::ranges::none_of(selected, [&](const QueueSeries* other) {
           return other->key.queue == key.queue && other->key.cohort == key.cohort &&
                  other->missing.ok();
         });
}

absl::StatusOr<std::vector<QueueRow>> RowsOf(const Plan& plan, const Candidate& candidate,
                                             const Moment& now, std::vector<std::string>& warnings,
                                             Trace* trace) {
  RETURN_IF_ERROR(candidate.selected.status());
  RETURN_IF_ERROR(CheckWindow(plan, candidate));
  const QueueTable& table = *candidate.feed->queues;
  const std::string& source = candidate.source->name;
  std::vector<QueueRow> rows;
  std::map<std::string, std::vector<std::string>> left_out;
  absl::Status no_value;
  for (const QueueSeries* series : *candidate.selected) {
    const std::string reason(MessageOf(series->missing));
    Point sample{now.WallOf(table.polls().back())};
    if (series->missing.ok()) {
      sample.value = ValueOver(plan, *series, table.polls());
      rows.push_back({candidate.source, &series->key, sample});
      if (trace != nullptr) TraceResources(*series, table, *trace);
    } else {
      no_value = Like(series->missing)("{} has no {}: {}", Describe(series->key), plan.metric->name,
                                       reason);
      left_out[reason].push_back(Describe(series->key));
    }
    if (trace != nullptr) {
      trace->queues.push_back({source, series->key, sample, reason, series->missing.ok()});
    }
    if (!series->missing.ok() && IsNamed(plan, series->key, *candidate.selected)) {
      return no_value;
    }
  }
  if (rows.empty()) return no_value;

  for (const auto& [reason, which] : left_out) {
    warnings.push_back(fmt::format("left out {}: {}", ListSome(which), reason));
  }
  warnings.insert(warnings.end(), table.warnings().begin(), table.warnings().end());
  if (const absl::Status& status = candidate.feed->status; !status.ok()) {
    warnings.push_back(fmt::format("source {}: {}", source, MessageOf(status)));
  }
  return rows;
}

}  // namespace

absl::StatusOr<std::vector<QueueRow>> GatherQueueRows(const Plan& plan, const World& world,
                                                      std::vector<std::string>& warnings,
                                                      Trace* trace) {
  ASSIGN_OR_RETURN(const std::vector<Candidate> candidates, ChooseSources(plan, world));
  std::vector<QueueRow> all;
  for (const Candidate& candidate : candidates) {
    ASSIGN_OR_RETURN(const std::vector<QueueRow> rows,
                     RowsOf(plan, candidate, world.now, warnings, trace));
    all.insert(all.end(), rows.begin(), rows.end());
  }
  return all;
}

}  // namespace usage_adapter
