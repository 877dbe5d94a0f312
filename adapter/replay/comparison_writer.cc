#include <cmath>

#include <nlohmann/json.hpp>

#include "replay/replay.h"
#include "report/report_writer.h"
#include "report/statistics.h"

namespace usage_adapter {
namespace {

std::string Percent(double value) { return NumberCell(value) + "%"; }

std::string Replicas(int64_t count) {
  return fmt::format("{} replica{}", count, count == 1 ? "" : "s");
}

// Sets a comparison out in the format that was asked for.
class ComparisonWriter {
 public:
  ComparisonWriter(const Comparison& comparison, const Autoscaler& autoscaler, const Load& load,
                   const ReplayOptions& options, const ReportRequest& request, std::ostream& out)
      : comparison_(comparison),
        autoscaler_(autoscaler),
        load_(load),
        options_(options),
        request_(request),
        output_(request, fmt::format("Targets for {} on {}", Name(), autoscaler.metric_name), out,
                "results") {}

  absl::Status Write() && {
    AddNotes();
    Advise();
    output_.document().advice.insert(0, Caution());
    if (request_.format == ReportFormat::kJson) {
      AddJson();
    } else if (request_.format == ReportFormat::kCsv) {
      AddCsv();
    } else {
      AddTable();
    }
    if (request_.format == ReportFormat::kHtml) {
      AddCharts(best_);
      if (&own_ != &best_) AddCharts(own_);
      AddScatter();
    }
    return output_.Finish();
  }

 private:
  std::string Name() const {
    const std::string& name = autoscaler_.namespace_name;
    return (name.empty() ? "" : name + "/") + autoscaler_.name;
  }

  std::optional<double> Cost(double replica_hours) const {
    if (!options_.price) return std::nullopt;
    return std::round(replica_hours * *options_.price * 100) / 100;
  }

  std::string Spending(const Bill& bill) const {
    const std::optional<double> cost = Cost(bill.replica_hours);
    return fmt::format("{} replica-hours{} with {} overload", HoursCell(bill.replica_hours),
                       cost ? " (" + MoneyCell(cost) + ")" : "", Percent(bill.overload));
  }

  bool IsRecommended(const TargetResult& result) const { return keeps_up_ && &result == &best_; }

  std::string Role(const TargetResult& result) const {
    TextRow roles;
    if (&result == &own_) roles.emplace_back("present");
    if (IsRecommended(result)) roles.emplace_back("recommended");
    if (result.bill.overload > options_.max_overload) roles.emplace_back("overloaded");
    if (autoscaler_.IsUnreachable(result.target)) roles.emplace_back("never scales up");
    return Join(roles);
  }

  void AddNotes() {
    output_.Note(fmt::format(
        "A replica carries a load of {}, is Ready after {} and is sampled every {}. Overload is "
        "the part of all load that exceeded the Ready replicas' capacity, and may be up to {}.",
        NumberCell(scenario_.capacity), DescribeDuration(scenario_.pods.startup),
        DescribeDuration(scenario_.interval), Percent(options_.max_overload)));
    if (autoscaler_.IsUnreachable(own_.target)) {
      output_.Note(
          fmt::format("At its present target of {} the HPA can never scale up, because 100 is "
                      "within its tolerance.",
                      NumberCell(own_.target)));
    }
    if (load_.saturated > 0) {
      output_.Note(
          fmt::format("For {} the metric sat at 100, so the true load is unknown and overload is a "
                      "lower bound.",
                      DescribeDuration(absl::Milliseconds(load_.saturated))));
    }
    if (const Millis unknown = load_.Unknown(); unknown > 0) {
      output_.Note(fmt::format("For {} there is no load on record. That time counts for nothing.",
                               DescribeDuration(absl::Milliseconds(unknown))));
    }
    for (const std::string& note : Joined(load_.notes, autoscaler_.notes)) output_.Note(note);
  }

  std::string Recommendation() const {
    const std::string target = NumberCell(best_.target);
    if (&best_ == &own_) {
      return fmt::format("Keep the target at {}: it is the cheapest that keeps up, and takes {}.",
                         target, Spending(best_.bill));
    }
    return fmt::format(
        "Set the target to {}: it is the cheapest that keeps up, and takes {}, where the present "
        "{} takes {}.",
        target, Spending(best_.bill), NumberCell(own_.target), Spending(own_.bill));
  }

  std::string WhyNoneKeepsUp() const {
    switch (comparison_.obstacle) {
      case Comparison::Obstacle::kMaxReplicas:
        return fmt::format("{} is {}, and this load needs at least {}", autoscaler_.MaxField(),
                           scenario_.hpa.max_replicas, comparison_.fixed_replicas);
      case Comparison::Obstacle::kStartup:
        return fmt::format(
            "the start-up time of {} makes every target fail. With replicas that were Ready at "
            "once, {} would keep up",
            DescribeDuration(scenario_.pods.startup), NumberCell(best_.target));
      default:
        return "the load rises faster than the HPA can follow, even with no start-up time";
    }
  }

  // Load that was never measured cannot overload a replay, which then favours too few replicas.
  std::string Caution() const {
    const double share = 100 * static_cast<double>(load_.saturated) /
                         static_cast<double>(load_.to() - load_.from() - load_.Unknown());
    if (share <= options_.max_overload) return "";
    return fmt::format(
        "Do not raise the target or lower the count on this period alone: the metric sat at 100 "
        "for "
        "{:.0f}% of it, so the true load was higher. What follows holds for the measured load. ",
        std::ceil(share));
  }

  void Advise() {
    Document& document = output_.document();
    const int64_t fixed = comparison_.fixed_replicas;
    const std::string fixed_count = "A fixed count of " + Replicas(fixed);
    if (keeps_up_) {
      document.advice = Recommendation();
      if (comparison_.fixed.replica_hours < best_.bill.replica_hours) {
        document.advice += fmt::format(
            " {} is cheaper than every target that keeps up: it takes {}, and saves {} "
            "replica-hours.",
            fixed_count, Spending(comparison_.fixed),
            NumberCell(best_.bill.replica_hours - comparison_.fixed.replica_hours));
      }
      document.code = autoscaler_.YamlOf({.target = best_.target});
      return;
    }
    const bool is_capped = comparison_.obstacle == Comparison::Obstacle::kMaxReplicas;
    document.advice = fmt::format(
        "No target keeps overload within {}: {}. The least is {}, at a target of {}. {} keeps up, "
        "and takes {}. Raise {}, and simulate again.",
        Percent(options_.max_overload), WhyNoneKeepsUp(), Percent(best_.bill.overload),
        NumberCell(best_.target), fixed_count, Spending(comparison_.fixed),
        is_capped ? autoscaler_.MaxField() : autoscaler_.MinField());
    document.code = autoscaler_.YamlOf(is_capped ? Autoscaler::Change{.max_replicas = fixed}
                                                 : Autoscaler::Change{.min_replicas = fixed});
  }

  nlohmann::json JsonOf(const Bill& bill, nlohmann::json more) const {
    more.update({{"replica_hours", bill.replica_hours},
                 {"cost", NumberJson(Cost(bill.replica_hours))},
                 {"overload", bill.overload}});
    return more;
  }

  std::string ScalingsJson(const TargetResult& result) const {
    std::string list;
    int64_t replicas = -1;
    for (const Supply& supply : result.supply) {
      if (std::exchange(replicas, supply.replicas) == supply.replicas) continue;
      fmt::format_to(std::back_inserter(list), R"({}{{"time":"{}","replicas":{}}})",
                     list.empty() ? "" : ",", request_.period.Exact(supply.from), replicas);
    }
    return R"(,"scalings":[)" + list + "]";
  }

  void AddJson() {
    for (const TargetResult& result : comparison_.results) {
      output_.JsonRow(JsonOf(result.bill, {{"target", NumberJson(result.target)},
                                           {"scale_events", result.scale_events},
                                           {"peak_replicas", result.peak_replicas}}),
                      ScalingsJson(result));
    }
    const nlohmann::json members = {
        {"hpa", Name()},
        {"metric", autoscaler_.metric_name},
        {"capacity", NumberJson(scenario_.capacity)},
        {"startup_seconds", NumberJson(absl::ToDoubleSeconds(scenario_.pods.startup))},
        {"interval_seconds", NumberJson(absl::ToDoubleSeconds(scenario_.interval))},
        {"max_overload", NumberJson(options_.max_overload)},
        {"own_target", NumberJson(own_.target)},
        {"recommended", keeps_up_ ? NumberJson(best_.target) : nullptr},
        {"fixed", JsonOf(comparison_.fixed, {{"replicas", comparison_.fixed_replicas}})},
        {"ideal",
         {{"replica_hours", comparison_.ideal_hours},
          {"cost", NumberJson(Cost(comparison_.ideal_hours))}}},
        {"saturated_hours", InHours(static_cast<double>(load_.saturated))},
        {"unknown_hours", InHours(static_cast<double>(load_.Unknown()))},
        {"advice", output_.document().advice},
        {"yaml", output_.document().code}};
    for (const auto& member : members.items()) output_.SetJson(member.key(), member.value());
  }

  void AddCsv() {
    output_.SetCsvHeader({"target", "replica_hours", "cost", "overload", "scale_events",
                          "peak_replicas", "recommended"});
    for (const TargetResult& result : comparison_.results) {
      output_.CsvRow({NumberCell(result.target), NumberCell(result.bill.replica_hours),
                      MoneyCell(Cost(result.bill.replica_hours)), NumberCell(result.bill.overload),
                      std::to_string(result.scale_events), std::to_string(result.peak_replicas),
                      IsRecommended(result) ? "true" : "false"});
    }
  }

  void AddTable() {
    const auto with_cost = [&](std::string hours, std::string cost, const TextRow& rest) {
      return Joined({std::move(hours)}, options_.price ? TextRow{std::move(cost)} : TextRow(),
                    rest);
    };
    ReportTable& table = output_.AddTable(
        {.title = "Each target, beside a fixed count and the ideal",
         .names = {"TARGET"},
         .figures = with_cost("REPLICA-HOURS", "COST", {"OVERLOAD", "SCALINGS", "PEAK", "NOTE"}),
         .answers = {"REPLICA-HOURS", "COST", "OVERLOAD", "NOTE"}});
    const auto add = [&](std::string name, const Bill& bill, const TextRow& rest) {
      table.Add(Joined({std::move(name)},
                       with_cost(HoursCell(bill.replica_hours), MoneyCell(Cost(bill.replica_hours)),
                                 {Percent(bill.overload)}),
                       rest));
    };
    for (const TargetResult& result : comparison_.results) {
      add(NumberCell(result.target), result.bill,
          {std::to_string(result.scale_events), std::to_string(result.peak_replicas),
           Role(result)});
    }
    add("fixed", comparison_.fixed,
        {"0", std::to_string(comparison_.fixed_replicas), "the smallest count that keeps up"});
    add("ideal", {comparison_.ideal_hours}, {"", "", "just enough at every moment"});
  }

  // One figure of each stretch, in each part of the period: its mean, and its peak.
  template <typename Figure>
  std::pair<Values, Values> Plot(const TargetResult& result, Figure figure) const {
    std::vector<WeightedMean> means(edges_.size() - 1);
    Values peaks(means.size());
    Timeline piece(1);
    ForEachStretch(load_, result.supply, [&](const Stretch& stretch) {
      piece.front() = {stretch.from, stretch.to, figure(stretch)};
      ForEachPiece(piece, edges_, [&](size_t i, const Span& span, Millis length) {
        means[i].Add(span.value, length);
        peaks[i] = std::max(peaks[i].value_or(0), span.value);
      });
    });
    Values plotted;
    for (const WeightedMean& mean : means)
      plotted.push_back(mean.time > 0 ? std::optional(mean.Exact()) : std::nullopt);
    return {std::move(plotted), std::move(peaks)};
  }

  void AddCharts(const TargetResult& result) {
    const double capacity = scenario_.capacity;
    const auto ready = [](const Stretch& one) { return static_cast<double>(one.supply.ready); };
    const auto paid = [](const Stretch& one) { return static_cast<double>(one.supply.replicas); };
    const auto [load, peak] = Plot(result, [](const Stretch& one) { return one.load; });
    const auto [overload, worst] = Plot(result, [&](const Stretch& one) {
      return one.load > 0 ? 100 * one.Excess(capacity) / one.load : 0;
    });
    const std::string role = Role(result);
    std::vector<Chart>& charts = output_.document().charts;
    charts.push_back(
        {.title = "Target " + NumberCell(result.target) + (role.empty() ? "" : " (" + role + ")"),
         .caption = "Load",
         .scale = "load",
         .edges = edges_,
         .bars = {load, "mean"},
         .behind = {peak, "peak"},
         .line = {Plot(result, [&](const Stretch& one) { return capacity * ready(one); }).first,
                  "capacity of the Ready replicas"}});
    charts.push_back({.caption = "Replicas",
                      .scale = "replicas",
                      .edges = edges_,
                      .bars = {Plot(result, ready).first, "Ready, mean"},
                      .behind = {Plot(result, paid).second, "paid for, peak"}});
    charts.push_back({.caption = "Overload",
                      .edges = edges_,
                      .bars = {overload, "mean"},
                      .behind = {worst, "peak"},
                      .is_percentage = true});
  }

  void AddScatter() {
    Scatter scatter{.title = "Cost against overload, for each target",
                    .x_name = options_.price ? "cost" : "replica-hours",
                    .y_name = "Overload",
                    .limit = options_.max_overload,
                    .limit_name = "the most allowed"};
    const auto add = [&](const Bill& bill, std::string name, bool is_chosen) {
      scatter.dots.push_back({Cost(bill.replica_hours).value_or(bill.replica_hours), bill.overload,
                              std::move(name), is_chosen});
    };
    for (const TargetResult& result : comparison_.results)
      add(result.bill, NumberCell(result.target), IsRecommended(result));
    add(comparison_.fixed, "fixed", /*is_chosen=*/false);
    output_.document().scatter = std::move(scatter);
  }

  const Comparison& comparison_;
  const Autoscaler& autoscaler_;
  const Load& load_;
  const ReplayOptions& options_;
  const ReportRequest& request_;
  const Scenario& scenario_ = autoscaler_.scenario;
  const TargetResult& best_ = comparison_.results[comparison_.best];
  const TargetResult& own_ = comparison_.results[comparison_.own];
  const bool keeps_up_ = comparison_.obstacle == Comparison::Obstacle::kNone;
  const std::vector<Millis> edges_ = request_.period.Parts(kChartParts);
  ReportOutput output_;
};

}  // namespace

absl::Status WriteComparison(const Comparison& comparison, const Autoscaler& autoscaler,
                             const Load& load, const ReplayOptions& options,
                             const ReportRequest& request, std::ostream& out) {
  return ComparisonWriter(comparison, autoscaler, load, options, request, out).Write();
}

}  // namespace usage_adapter
