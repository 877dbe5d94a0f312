#include "sources/kueue/kueue_source.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "os/system.h"
#include "sources/kueue/readings.h"
#include "sources/kueue/watcher.h"

namespace usage_adapter {
namespace {

class KueueSource final : public Source {
 public:
  // With no `replay`, it reads the cluster.
  KueueSource(const Clock& clock, std::string replay, SourceLimits limits)
      : clock_(clock), replay_(std::move(replay)), limits_(limits) {}

  absl::StatusOr<PollResult> Poll(const PollContext& context) override {
    PollResult result;
    const auto read = std::bind_front(&KueueSource::Read, this, std::ref(result));
    if (!replay_.empty()) {
      KueueObjects saved;
      for (const KueueObjects::Kind& kind : KueueObjects::Kinds())
        RETURN_IF_ERROR(ReadSaved(kind, saved));
      RETURN_IF_ERROR(read(saved));
      return result;
    }
    if (context.api == nullptr)
      return Unavailable("it needs a cluster; give --kubeconfig, or set replay");
    if (!watcher_) watcher_.emplace(clock_, *context.api);
    RETURN_IF_ERROR(watcher_->Sync(context.stop));
    RETURN_IF_ERROR(watcher_->WithObjects(read));
    return result;
  }

  absl::Status Restore(const std::string& checkpoint) override {
    ASSIGN_OR_RETURN(const JsonDocument state,
                     WithContext("its checkpoint", JsonDocument::Parse(checkpoint)));
    if (state["kueue"].Integer() != 1) return BadRequest("its checkpoint is not a kueue source's");
    ledger_ = PreemptionLedger::FromCheckpoint(state.root());
    return absl::OkStatus();
  }

 private:
  absl::Status ReadSaved(const KueueObjects::Kind& kind, KueueObjects& objects) const {
    const std::string path = fmt::format("{}/{}.json", replay_, kind.plural);
    if (!FileExists(path))
      return Unavailable("there is no {}; save it with kubectl get {} -A -o json", path,
                         kind.plural);
    JsonFields keep;
    for (const char* field : {"items.metadata.name", "items.metadata.namespace"}) keep.Add(field);
    for (const std::string_view field : kind.fields) keep.Add(fmt::format("items.{}", field));
    const auto set = [&](Json object) {
      (objects.*kind.set)(
          {object["metadata"]["namespace"].String(), object["metadata"]["name"].String()}, object);
      return absl::OkStatus();
    };
    ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
    ASSIGN_OR_RETURN(const JsonDocument list,
                     WithContext(path, JsonDocument::Parse(WithoutByteOrderMark(text), keep,
                                                           limits_.nesting, {2, set})));
    return list.root().Has("items")
               ? absl::OkStatus()
               : Unavailable("{} is not a list; save it with kubectl get {} -A -o json", path,
                             kind.plural);
  }

  absl::Status Read(PollResult& result, KueueObjects& objects) {
    const absl::Time now = clock_.Wall();
    ASSIGN_OR_RETURN(const QuotaTree tree, QuotaTree::Of(objects));
    ChargePreemptions(objects, tree, now, ledger_);
    QueueReadings readings = KueueReadings(tree, ledger_);
    FinishReadings(readings, now, limits_.series);
    result.Add(std::move(readings));
    result.checkpoint = [this] { return ledger_.Checkpoint({{"kueue", 1}}); };
    return absl::OkStatus();
  }

  const Clock& clock_;
  const std::string replay_;
  const SourceLimits limits_;
  PreemptionLedger ledger_;
  std::optional<KueueWatcher> watcher_;
};

void ConfigureKueue(ConfigSection& section, const SourceLimits& limits, const Clock& clock,
                    ConfiguredSource& configured) {
  configured.timing = {.interval = absl::Seconds(15)};
  configured.timing.Read(section);
  section.RefuseAny({"timeout"}, "has no effect, since this source watches; remove it");
  std::string replay;
  section.ReadPath("replay", replay);
  if (FileExists(replay) && !FileExists(replay + "/."))
    section.Refuse("replay", "expected the folder that holds clusterqueues.json");
  configured.source = std::make_unique<KueueSource>(clock, std::move(replay), limits);
}

}  // namespace

const SourceType& KueueType() {
  static const SourceType type{
      .name = "kueue", .metrics = KueueMetrics(), .configure = ConfigureKueue};
  return type;
}

}  // namespace usage_adapter
