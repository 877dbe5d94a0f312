#include "sources/common/preemption_ledger.h"

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

namespace usage_adapter {
namespace {

// By then no request of ours can list it again.
constexpr absl::Duration kForgetAfter = absl::Hours(25);

constexpr std::array kParts = {&Preempted::tasks, &Preempted::am_containers, &Preempted::mb,
                               &Preempted::vcores};

Preempted ReadAmounts(Json amounts) {
  std::vector<Json> items = amounts.Items();
  items.resize(kParts.size());
  Preempted read;
  for (size_t i = 0; i < kParts.size(); ++i) read.*kParts.at(i) = items[i].Number().value_or(0);
  return read;
}

}  // namespace

void Preempted::Add(const Preempted& more) {
  for (const auto part : kParts) this->*part += more.*part;
}

void PreemptionLedger::Job::NoteListed(absl::Time now) {
  // A time that seldom changes leaves the checkpoint as it was.
  if (absl::AbsDuration(now - last_listed) > absl::Hours(1)) last_listed = now;
}

Preempted PreemptionLedger::Job::TakeRise(const Preempted& counts, absl::Time now) {
  NoteListed(now);
  Preempted rise;
  for (const auto part : kParts) rise.*part = std::max(0.0, counts.*part - highest.*part);
  highest.Add(rise);
  return rise;
}

void PreemptionLedger::ForgetOld(absl::Time now) {
  std::erase_if(jobs_,
                [&](const auto& job) { return now - job.second.last_listed > kForgetAfter; });
}

Preempted PreemptionLedger::TotalOf(const std::string& account) const {
  const auto total = totals_.find(account);
  return total == totals_.end() ? Preempted() : total->second;
}

nlohmann::json PreemptionLedger::JsonOf(const Totals& totals) {
  nlohmann::json object = nlohmann::json::object();
  for (const auto& [account, total] : totals)
    object[account] = {total.tasks, total.am_containers, total.mb, total.vcores};
  return object;
}

PreemptionLedger::Totals PreemptionLedger::ReadTotals(Json totals) {
  Totals read;
  for (const auto& [account, total] : totals.Members()) read[account] = ReadAmounts(total);
  return read;
}

std::string PreemptionLedger::Checkpoint(nlohmann::json more) const {
  more["totals"] = JsonOf(totals_);
  // As a tree, these would take more memory than the reply that listed them.
  std::string text = R"({"apps":{)";
  text.reserve(jobs_.size() * 100);
  const auto out = std::back_inserter(text);
  for (const auto& [id, job] : jobs_) {
    if (text.back() != '{') text += ',';
    AppendJsonString(text, id);
    const Preempted& highest = job.highest;
    fmt::format_to(out, R"(:{{"highest":[{},{},{},{}],"lastListed":{})", highest.tasks,
                   highest.am_containers, highest.mb, highest.vcores,
                   absl::ToUnixSeconds(job.last_listed));
    if (job.finished) text += R"(,"finished":true)";
    if (job.active_since) fmt::format_to(out, R"(,"activeSince":{})", *job.active_since);
    text += '}';
  }
  text.append("},").append(DumpJson(more), 1);
  return text;
}

PreemptionLedger PreemptionLedger::FromCheckpoint(Json checkpoint) {
  PreemptionLedger ledger;
  for (const auto& [id, job] : checkpoint["apps"].Members()) {
    ledger.jobs_[id] = {ReadAmounts(job["highest"]), job["activeSince"].Integer(),
                        job["finished"].IsTrue(),
                        absl::FromUnixSeconds(job["lastListed"].Integer().value_or(0))};
  }
  ledger.totals_ = ReadTotals(checkpoint["totals"]);
  return ledger;
}

}  // namespace usage_adapter
