#include "report/gpu_sorter.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/recorded.h"

namespace usage_adapter {
namespace {

using Kind = GpuClaim::Kind;

size_t HashOf(std::string_view text) { return std::hash<std::string_view>()(text); }

std::string NameFrom(const ItemLabels& labels, std::initializer_list<const char*> keys) {
  std::string name;
  for (const char* key : keys) name.append(LabelIn(labels, key)) += '\n';
  std::erase(name, '\0');
  return name;
}

std::string WorkloadOf(const ItemLabels& labels) {
  return "?" + NameFrom(labels, {"namespace", "workload"});
}

bool HasUuid(const ItemLabels& labels) {
  const std::string_view gpu = LabelIn(labels, "gpu");
  return gpu.starts_with("GPU-") || gpu.starts_with("MIG-");
}

// Some exporters give only an index, which may count from 0 in each pod.
std::string DeviceOf(const ItemLabels& labels) {
  return HasUuid(labels)
             ? NameFrom(labels, {"gpu"})
             : NameFrom(labels, {"namespace", "workload", "pod", "container", "node", "gpu"});
}

Kind KindOf(const SeriesKey& key) {
  if (key.metric == &kGpusWithoutData) return Kind::kNoData;
  if (key.metric->scope == Scope::kNode) return Kind::kNode;
  const std::string_view share = LabelIn(key.labels, "gpu_share");
  if (share.empty()) return Kind::kUnmarked;
  return share == kOwnShare ? Kind::kOwnShare : Kind::kWholeDevice;
}

// How many slices MIG divides a model into.
double SlicesOfModel(std::string_view model) {
  const std::string words = WordsOfModel(model);
  const auto is = [&](std::string_view name) { return words.find(name) != std::string::npos; };
  if (is(" rtx pro 5000 ")) return 2;
  return is(" a30 ") || is(" rtx pro 6000 ") ? 4 : 7;
}

bool IsInstance(const ItemLabels& labels) {
  const std::string_view gpu = LabelIn(labels, "gpu");
  return labels.contains("gpu_slices") || gpu.starts_with("MIG-") ||
         (HasUuid(labels) && gpu.find('/') != std::string_view::npos);
}

double SizeOf(const ItemLabels& labels) {
  if (!IsInstance(labels)) return 1;
  return std::min(1.0, ParseNumber(LabelIn(labels, "gpu_slices")).value_or(1) /
                           SlicesOfModel(LabelIn(labels, "model")));
}

}  // namespace

// The claims under one key of the first spool.
class GpuSorter::DeviceDay {
 public:
  void Add(std::string_view bytes) {
    Entry& entry = entries_.emplace_back(Entry{TakeValue<GpuClaim>(bytes)});
    if (!bytes.empty()) entry.needs = &needs_[{std::string(bytes), entry.claim.device}];
  }

  // Gives each row its own claims, and those that overlap them.
  absl::Status MoveTo(Spool& rows) {
    std::vector<const Entry*> by_time;
    for (const Entry& entry : entries_) by_time.push_back(&entry);
    std::ranges::sort(by_time, {}, [](const Entry* entry) { return entry->claim.from; });
    for (auto first = by_time.begin(); first != by_time.end(); ++first) {
      if ((*first)->needs != nullptr) (*first)->needs->push_back(*first);
      for (auto second = first + 1;
           second != by_time.end() && (*second)->claim.from < (*first)->claim.to; ++second) {
        NoteRival(**first, **second);
        NoteRival(**second, **first);
      }
    }
    for (auto& [row, needed] : needs_) {
      std::ranges::sort(needed);
      needed.erase(std::ranges::unique(needed).begin(), needed.end());
      std::vector<GpuClaim> claims;
      for (const Entry* entry : needed)
        claims.emplace_back(entry->claim).is_charged = entry->needs == &needed;
      RETURN_IF_ERROR(
          rows.Add(Spool::KeyOf(row.first, claims.front().from), BytesOf(std::span(claims))));
    }
    entries_.clear();
    needs_.clear();
    return absl::OkStatus();
  }

 private:
  struct Entry {
    GpuClaim claim{};
    // What its row needs to charge its device. Null if the selector leaves it out.
    std::vector<const Entry*>* needs = nullptr;
  };

  static void NoteRival(const Entry& own, const Entry& rival) {
    if (own.needs == nullptr || own.needs == rival.needs) return;
    // A node's figure never changes what a pod pays.
    if (rival.claim.kind == Kind::kNode && own.claim.kind != Kind::kNode) return;
    if (rival.claim.kind == Kind::kCover || rival.claim.device == own.claim.device)
      own.needs->push_back(&rival);
  }

  std::vector<Entry> entries_;
  // By row and device.
  std::map<std::pair<std::string, size_t>, std::vector<const Entry*>> needs_;
};

absl::StatusOr<GpuSorter> GpuSorter::Sort(const HistoryReader& history,
                                          const ReportRequest& request,
                                          std::vector<std::string> by) {
  ASSIGN_OR_RETURN(SeriesFilter filter, SeriesFilter::Make(request.selector));
  ASSIGN_OR_RETURN(Spool devices, Spool::Open());
  ASSIGN_OR_RETURN(Spool rows, Spool::Open());
  GpuSorter sorter(history, request, std::move(by), std::move(filter), std::move(devices),
                   std::move(rows));
  RETURN_IF_ERROR(sorter.ForEachSeries(std::bind_front(&GpuSorter::Add, &sorter)));
  if (!sorter.has_any_) return NotFound("the history holds no gpu_duty_cycle");
  RETURN_IF_ERROR(sorter.filter_.CheckAcceptedAny());
  if (sorter.has_named_ && !sorter.with_unnamed_.empty()) {
    std::ranges::sort(sorter.with_unnamed_);
    RETURN_IF_ERROR(sorter.ForEachSeries(std::bind_front(&GpuSorter::AddCover, &sorter)));
  }
  RETURN_IF_ERROR(sorter.SortByRow());
  return sorter;
}

absl::Status GpuSorter::ForEachSeries(const OnSeries& visit) const {
  const Metric* duty_cycle = *FindMetric("gpu_duty_cycle");
  for (const Metric* metric :
       {duty_cycle, *FindMetric(duty_cycle->device_feed), &kGpusWithoutData}) {
    RETURN_IF_ERROR(history_->ForEachSeries(metric, [&](StoredSeries series) {
      // Without a UUID, a node's GPU cannot be told from those that its pods hold.
      return metric->scope != Scope::kNode || HasUuid(series.key.labels) ? visit(std::move(series))
                                                                         : absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

std::string GpuSorter::RowOf(const ItemLabels& labels, bool is_unheld) const {
  ItemLabels row;
  for (const std::string& key : by_) row[key] = LabelIn(labels, key);
  // A GPU is of its node and its model whether or not a pod holds it.
  const auto lacked = std::find_if(by_.rbegin(), by_.rend(), [&](const std::string& key) {
    return is_unheld && key != "node" && key != "model";
  });
  if (lacked == by_.rend()) return "1" + EncodeLabels(row);
  row[*lacked] = kNoPod;
  return "2" + EncodeLabels(row);
}

absl::StatusOr<ItemLabels> GpuSorter::LabelsOf(std::string_view row) {
  return DecodeLabels(row.substr(1));
}

absl::Status GpuSorter::Add(const StoredSeries& series) {
  has_any_ = true;
  const ItemLabels& labels = series.key.labels;
  const bool is_selected = filter_.Accepts(labels);
  // Another row's pod may share the GPU, or be why it is not free.
  if (!is_selected && !HasUuid(labels)) return absl::OkStatus();
  const std::string_view model = LabelIn(labels, "model");
  const GpuPrices::Price* price = request_->prices.For(model);
  const Kind kind = KindOf(series.key);
  const std::string device =
      kind == Kind::kNoData ? fmt::format("!{}", series.id) : DeviceOf(labels);
  const bool is_unnamed = kind != Kind::kNoData && !labels.contains("gpu");
  const GpuClaim claim{.series = series.id,
                       .device = HashOf(device),
                       .pod = HashOf(NameFrom(labels, {"namespace", "workload", "pod"})),
                       .size = SizeOf(labels),
                       .price = price == nullptr ? -1 : price->amount,
                       .kind = kind};
  ASSIGN_OR_RETURN(const bool counts,
                   AddDays(series, is_unnamed ? WorkloadOf(labels) : device, claim,
                           is_selected ? RowOf(labels, kind == Kind::kNode) : ""));
  if (!counts || !is_selected) return absl::OkStatus();

  for (const std::string& key : by_) {
    if (labels.contains(key)) findings_.labels_seen.insert(key);
  }
  if (kind == Kind::kNoData) return absl::OkStatus();
  if (is_unnamed) with_unnamed_.push_back(HashOf(WorkloadOf(labels)));
  has_named_ = has_named_ || !is_unnamed;
  findings_.used_prices.insert(price);
  if (price == nullptr)
    findings_.unpriced_models.emplace(model.empty() ? "GPUs of no known model" : model);
  if (IsInstance(labels) && !labels.contains("gpu_slices")) findings_.has_unsized_instances = true;
  return absl::OkStatus();
}

absl::Status GpuSorter::AddCover(const StoredSeries& series) {
  const ItemLabels& labels = series.key.labels;
  const std::string workload = WorkloadOf(labels);
  if (!series.key.metric->IsPerPod() || !labels.contains("gpu") ||
      !std::ranges::binary_search(with_unnamed_, HashOf(workload)))
    return absl::OkStatus();
  return AddDays(series, workload, {.series = series.id, .kind = Kind::kCover}, "").status();
}

absl::StatusOr<bool> GpuSorter::AddDays(const StoredSeries& series, const std::string& device,
                                        GpuClaim claim, const std::string& row) {
  const auto flush = [&] {
    return claim.from == claim.to
               ? absl::OkStatus()
               : by_device_.Add(Spool::KeyOf(device, claim.from),
                                std::string(BytesOf(std::span(&claim, 1))) + row);
  };
  const OnSpans extend = [&](const Timeline& part) -> absl::Status {
    for (Millis time = part.front().from; time < part.back().to; time = claim.to) {
      if (claim.from == claim.to || time / kDayMs != claim.from / kDayMs) {
        RETURN_IF_ERROR(flush());
        claim.from = time;
      }
      claim.to = std::min(part.back().to, (time / kDayMs + 1) * kDayMs);
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(history_->ReadParts(series, request_->period.from, request_->period.to, extend));
  RETURN_IF_ERROR(flush());
  return claim.from < claim.to;
}

absl::Status GpuSorter::SortByRow() {
  DeviceDay day;
  std::string current;
  const Spool::OnChunk add = [&](std::string_view key, std::string_view bytes) -> absl::Status {
    if (key != current) RETURN_IF_ERROR(day.MoveTo(by_row_));
    current = key;
    day.Add(bytes);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(by_device_.ForEach(add));
  return day.MoveTo(by_row_);
}

absl::Status GpuSorter::ForEach(const OnClaims& visit) {
  std::vector<GpuClaim> claims;
  return by_row_.ForEach([&](std::string_view key, std::string_view bytes) {
    claims.clear();
    while (!bytes.empty()) claims.push_back(TakeValue<GpuClaim>(bytes));
    return visit(Spool::NameIn(key), claims.front().from / kDayMs, claims);
  });
}

absl::Status GpuSorter::CheckIsGap() {
  HeldTime held;
  RETURN_IF_ERROR(ForEachSeries([&](const StoredSeries& series) {
    return filter_.Accepts(series.key.labels) ? held.Add(*history_, series) : absl::OkStatus();
  }));
  return held.CheckIsGap(request_->period.from, request_->period.to, request_->period);
}

}  // namespace usage_adapter
