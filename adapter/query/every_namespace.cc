#include "query/every_namespace.h"

#include <algorithm>
#include <array>
#include <set>

#include "query/gpu_answer.h"

namespace usage_adapter {
namespace {

// Takes the terms on the namespace out of `request`, and returns the namespaces that they leave.
std::set<std::string> ChooseNamespaces(ParsedRequest& request, const World& world) {
  std::set<std::string> names;
  for (const auto& source : world.sources) {
    for (const HeldSeries& series : source->FeedOf(*request.metric).table->All()) {
      names.insert(names.end(), series.labels->namespace_name);
    }
  }
  std::erase_if(request.filters, [&](const Requirement& term) {
    const absl::StatusOr<SelectorKey> key = SelectorKey::Find(term.key, *request.metric);
    if (!key.ok() || key->field != Field::kNamespace) return false;
    std::erase_if(names, [&](const std::string& name) { return !term.Matches(name); });
    return true;
  });
  return names;
}

absl::Status WhyNone(const ParsedRequest& request, const World& world) {
  for (const auto& source : world.sources) {
    const absl::Status& status = source->StatusOf(*request.metric);
    if (status.ok()) continue;
    return Unavailable("no fresh {} sample: source {}: {}", request.metric->SampleNoun(),
                       source->name, MessageOf(status));
  }
  return NotFound("no live pod in any namespace has a sample of {}{}", request.metric->name,
                  request.selector.requirements().empty() ? "" : " that the selector matches");
}

}  // namespace

absl::StatusOr<Answer> AnswerForEveryNamespace(ParsedRequest request, const World& world,
                                               const QueryOptions& options, Trace* trace) {
  const std::set<std::string> names = ChooseNamespaces(request, world);
  ASSIGN_OR_RETURN(GpuQuery query, GpuQuery::From(request, options));
  Answer all;
  absl::Status failure;
  for (const std::string& name : names) {
    query.namespace_name = name;
    if (trace != nullptr) trace->steps.push_back("in namespace " + name + ":");
    const absl::StatusOr<Answer> answer = AnswerForGpus(query, world, options, trace);
    if (answer.ok()) {
      for (Item item : answer->items) {
        if (!name.empty()) item.labels.emplace("namespace", name);
        all.items.push_back(std::move(item));
      }
      for (const std::string& warning : answer->warnings) {
        if (std::ranges::count(all.warnings, warning) == 0) all.warnings.push_back(warning);
      }
    } else if (!absl::IsNotFound(answer.status())) {
      failure.Update(answer.status());
      all.warnings.push_back(
          fmt::format("left out namespace {}: {}", name, MessageOf(answer.status())));
    }
  }
  // There may be several, and the steps tell of each.
  if (trace != nullptr) trace->hpa.reset();
  if (!all.items.empty()) return all;
  return failure.ok() ? WhyNone(request, world) : failure;
}

}  // namespace usage_adapter
