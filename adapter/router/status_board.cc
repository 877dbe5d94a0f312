#include "router/status_board.h"

#include <algorithm>

#include "base/text.h"
#include "router/router.h"

namespace usage_adapter {
namespace {

using Row = StatusBoard::Row;

constexpr size_t kChangesKept = 10;
// However costly a pass is, none is older than an HPA's own sync.
constexpr absl::Duration kLongestPause = absl::Seconds(15);
// A source that has said nothing by then is in trouble itself.
constexpr absl::Duration kLongestFirstPoll = absl::Minutes(2);
constexpr absl::Duration kReasonSettles = absl::Seconds(5);
constexpr int kSparingWhenAsked = 10;
constexpr size_t kMostExplained = 20;

auto KeyOf(const Row& row) {
  return std::tie(row.status.namespace_name, row.status.hpa->name, row.status.index);
}

bool IsOurs(const HpaQuestion& question, const Clientele& clientele, const Catalogue& catalogue) {
  if (question.trigger) return clientele.keda;
  const HpaMetric& listed = *question.listed;
  return std::ranges::count(clientele.groups, GroupFor(listed.source)) > 0 &&
         (!clientele.only_our_metrics || catalogue.Find(listed.name, listed.subject()).ok());
}

// Carries on the past of the same row of the last pass.
void Continue(Row& row, const StatusBoard::Rows& before, const Moment& now) {
  const HpaStatus& status = row.status;
  const auto same = std::ranges::lower_bound(before, KeyOf(row), {}, KeyOf);
  const bool known = same != before.end() && KeyOf(*same) == KeyOf(row) &&
                     same->status.hpa->uid == status.hpa->uid &&
                     same->status.metric == status.metric && same->awaits_data == row.awaits_data;
  row.answered_since = known && same->status.answered ? same->answered_since : now.instant;
  HeedController(row.status, row.answered_since, now.instant);
  row.trouble_since = known && IsTrouble(same->status.state) ? same->trouble_since : now.instant;
  if (known && same->status.state == status.state) {
    row.since = same->since;
    row.changes = same->changes;
    // Watches report one change a moment apart, so a state's first reason may be half of it.
    if (now.instant - row.since > kReasonSettles || row.changes->back().why == Excerpt(status.why))
      return;
    auto reworded = std::make_shared<std::vector<StateChange>>(*row.changes);
    reworded->back().why = Excerpt(status.why);
    row.changes = std::move(reworded);
    return;
  }
  row.since = now.instant;
  std::vector<StateChange> changes = known ? *same->changes : std::vector<StateChange>();
  if (changes.size() == kChangesKept) changes.erase(changes.begin());
  changes.push_back({now.wall, status.state, Excerpt(status.why)});
  row.changes = std::make_shared<const std::vector<StateChange>>(std::move(changes));
}

// The snapshots on which HPAs' states depend.
std::vector<std::weak_ptr<const void>> InputsOf(const World& world) {
  std::vector<std::weak_ptr<const void>> inputs(world.sources.begin(), world.sources.end());
  for (const auto& [name, view] : world.cluster->namespaces) {
    if (!view->hpas().empty()) inputs.emplace_back(view);
  }
  return inputs;
}

bool HasLasted(const Row& row, Instant now) {
  return now - row.since >= kLongestPause && !row.awaits_data;
}

bool Selects(const Plan& plan, const HpaStatus& status) {
  const auto matches = [&](const Requirement& term) { return term.Matches(status.namespace_name); };
  return (plan.namespace_name.empty() || plan.namespace_name == status.namespace_name) &&
         std::ranges::all_of(plan.namespaces, matches) &&
         plan.Admits(Field::kNamespace, status.namespace_name) &&
         plan.Admits(Field::kHpa, status.hpa->name) && plan.Admits(Field::kMetric, status.metric) &&
         plan.Admits(Field::kState, NameOf(status.state));
}

Item ItemOf(const Row& row, const Moment& now) {
  constexpr auto kTypes = std::to_array<const char*>({"External", "Pods", "Object"});
  const HpaStatus& status = row.status;
  ItemLabels labels = {{"namespace", status.namespace_name},
                       {"hpa", status.hpa->name},
                       {"metric", status.metric},
                       {"type", kTypes.at(static_cast<size_t>(status.type))},
                       {"state", std::string(NameOf(status.state))},
                       {"since", FormatRfc3339(now.WallOf(row.since))},
                       {"why", status.why},
                       {"reason", std::string(NameOf(status.reason))},
                       {"replicas", std::to_string(status.replicas)},
                       {"max", std::to_string(status.hpa->max_replicas)},
                       {"plain", status.plain ? "true" : ""},
                       {"silent", Join(status.silent, ",")},
                       {"unusedGpu", Join(status.with_unused_gpu, ",")}};
  const auto add = [&](const char* key, const auto& figure) {
    if (figure) labels[key] = fmt::format("{}", *figure);
  };
  add("measured", status.measured);
  add("sent", status.sent);
  add("target", status.target);
  add("ready", status.ready);
  add("wanted", status.wanted);
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  return {std::move(labels), now.wall,
          static_cast<double>(status.wanted.value_or(status.replicas))};
}

}  // namespace

void StatusBoard::SetClientele(Clientele clientele) {
  MutexLock lock(mutex_);
  if (clientele != clientele_) judged_at_ = Instant::InfinitePast();
  clientele_ = std::move(clientele);
}

std::shared_ptr<const StatusBoard::Rows> StatusBoard::Refresh(const Router& router, int sparing) {
  MutexLock lock(mutex_);
  const World world = router.Now();
  const Instant began = world.now.instant;
  if (began - judged_at_ < std::min(sparing * took_, kLongestPause)) return rows();
  Rows next = JudgeAll(router, world, clientele_);
  const std::shared_ptr<const Rows> before = rows();
  for (Row& row : next) Continue(row, *before, world.now);
  calm_ = std::ranges::all_of(next, [&](const Row& row) { return HasLasted(row, began); });
  judged_from_ = InputsOf(world);
  rows_.Set(std::move(next));
  judged_at_ = began;
  took_ = clock_.Now() - began;
  return rows();
}

std::shared_ptr<const StatusBoard::Rows> StatusBoard::Tend(const Router& router, int sparing) {
  const World world = router.Now();
  const auto is_same = [](const auto& a, const auto& b) {
    return !a.owner_before(b) && !b.owner_before(a);
  };
  MutexLock lock(mutex_);
  if (calm_ && world.now.instant - judged_at_ < kLongestPause &&
      world.cluster->workloads_health.At(world.now.instant).ok() &&
      std::ranges::equal(judged_from_, InputsOf(world), is_same))
    return rows();
  lock.unlock();
  return Refresh(router, sparing);
}

StatusBoard::Rows StatusBoard::JudgeAll(const Router& router, const World& world,
                                        const Clientele& clientele) const {
  Rows judged;
  judged.reserve(rows()->size());
  for (const auto& [name, view] : world.cluster->namespaces) {
    for (const std::shared_ptr<const Hpa>& hpa : view->hpas()) {
      std::vector<HpaQuestion> questions = QuestionsOf(name, *hpa, world, router.catalogue());
      std::erase_if(questions, [&](const HpaQuestion& one) {
        return !IsOurs(one, clientele, router.catalogue());
      });
      bool awaits_data = false;
      const auto ask = [&](const HpaQuestion& question, Trace& trace) {
        return AskFor(router, question, trace, awaits_data);
      };
      for (HpaStatus& status : JudgeHpa(name, hpa, questions, world, ask)) {
        const bool blind = status.state == HpaState::kBlind;
        judged.push_back({.status = std::move(status), .awaits_data = blind && awaits_data});
      }
    }
  }
  return judged;
}

absl::StatusOr<Answer> StatusBoard::AskFor(const Router& router, const HpaQuestion& question,
                                           Trace& trace, bool& awaits_data) const {
  RETURN_IF_ERROR(question.request.status());
  ASSIGN_OR_RETURN(Plan plan, router.PlanFor(*question.request));
  plan.values_only = trace.brief;
  RETURN_IF_ERROR(CheckScalable(*plan.metric));
  const ScalerTrigger* trigger = question.trigger ? &*question.trigger : nullptr;
  if (trigger != nullptr)
    RETURN_IF_ERROR(TriggerMetadata{.target = trigger->target}.CheckTarget(*plan.metric));
  if (waits_ || router.HasFetched(plan)) return router.Measure(plan, &trace, trigger);
  if (plan.google) {
    // A cache that is full refuses at once, and that is no mere wait.
    const auto refusal = std::make_shared<Published<absl::Status>>();
    router.MeasureLater(plan, nullptr, nullptr, [refusal](const absl::StatusOr<Answer>& answer) {
      refusal->Set(answer.status());
    });
    RETURN_IF_ERROR(*refusal->Get());
    awaits_data = true;
    return Unavailable("Cloud Monitoring has not answered yet");
  }
  absl::StatusOr<Answer> answer = router.Measure(plan, &trace, trigger);
  if (answer.ok()) return answer;
  const World world = router.Now().Serving(*plan.metric);
  const bool has_just_begun = world.now.instant - world.cluster->started < kLongestFirstPoll;
  for (const auto& source : world.sources) {
    const Feed& feed = source->FeedOf(*plan.metric);
    if (feed.resting || (!feed.polled && has_just_begun)) awaits_data = true;
  }
  return answer;
}

Trace::Behind StatusBoard::Explain(const Router& router, const Row& row) const {
  const auto trace = std::make_shared<Trace>();
  const HpaStatus& status = row.status;
  bool awaits_data = false;
  for (const HpaQuestion& question :
       QuestionsOf(status.namespace_name, *status.hpa, router.Now(), router.catalogue())) {
    if (question.index == status.index) AskFor(router, question, *trace, awaits_data).IgnoreError();
  }
  return {*row.changes, trace};
}

absl::StatusOr<Answer> StatusBoard::Ask(const Router& router, const Plan& plan, Trace* trace) {
  const World world = router.Now();

  Answer answer{.now = world.now.wall};
  if (const absl::Status watches = world.cluster->workloads_health.At(world.now.instant);
      !watches.ok()) {
    if (world.cluster->workloads_health.usable_until == Instant::InfinitePast()) return watches;
    answer.warnings.emplace_back(MessageOf(watches));
  }
  const std::shared_ptr<const Rows> all = Refresh(router, kSparingWhenAsked);
  for (const Row& row : *all) {
    if (!Selects(plan, row.status)) continue;
    answer.items.push_back(ItemOf(row, world.now));
    if (trace == nullptr) continue;
    if (trace->behind.size() == kMostExplained)
      return BadRequest("at most {} rows are explained at once; select one HPA with hpa=NAME",
                        kMostExplained);
    trace->behind.push_back(Explain(router, row));
  }
  return answer;
}

}  // namespace usage_adapter
