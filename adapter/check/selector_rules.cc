#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "check/rules.h"
#include "hpa/hpa.h"
#include "model/selector.h"

namespace usage_adapter {
namespace {

constexpr const char* kNeverAsks =
    "The HPA controller refuses it and never asks any adapter, so the HPA shows <unknown> and "
    "holds.";

// A spelling that the adapter takes for the same thing, or "".
std::string SendableSpelling(const std::string& key, const std::string& value) {
  std::string spelling = SelectorSpelling(value);
  while (key == "queue" && !IsLabelValue(spelling) && spelling.find('.') != std::string::npos) {
    spelling.erase(0, spelling.find('.') + 1);
  }
  return IsLabelValue(spelling) ? spelling : "";
}

void CheckValue(const std::string& key, Manifest& value, std::vector<Finding>& findings) {
  const std::string text = TextAt(value, "");
  if (!value.is_string()) {
    value = text;
    findings.push_back({"refused-selector", fmt::format("the value of {} is not a string.", key),
                        kApiServerRefuses, fmt::format("write {}: \"{}\"", key, text)});
  }
  if (text.empty() || IsLabelValue(text)) return;
  const std::string spelling = SendableSpelling(key, text);
  if (!spelling.empty()) value = spelling;
  findings.push_back(
      {"refused-selector",
       fmt::format("\"{}\" cannot be the value of {} in a selector. A value has up to 63 "
                   "letters, digits, dots, dashes and "
                   "underscores, and a letter or digit at each end.",
                   text, key),
       kNeverAsks,
       spelling.empty() ? "select by a key with a simpler value, such as deployment or label.KEY"
                        : fmt::format("write {}: {}, which the adapter matches to the same thing",
                                      key, spelling)});
}

void CheckKey(const std::string& key, std::vector<Finding>& findings) {
  if (IsLabelKey(key)) return;
  findings.push_back({"refused-selector", fmt::format("\"{}\" cannot be a selector's key.", key),
                      kNeverAsks, "use up to 63 letters, digits, dots, dashes and underscores"});
}

void CheckExpression(Manifest& expression, std::vector<Finding>& findings) {
  const std::string key = TextAt(expression, "key");
  const std::string op = TextAt(expression, "operator");
  CheckKey(key, findings);
  const bool has_values = At(expression, "values").is_array() && !At(expression, "values").empty();
  const bool lists = op == "In" || op == "NotIn";
  if ((!lists && op != "Exists" && op != "DoesNotExist") || lists != has_values) {
    findings.push_back(
        {"refused-selector",
         fmt::format("the term on {} has the operator \"{}\" and {} list of values.", key, op,
                     has_values ? "a" : "no"),
         kNeverAsks, "use In or NotIn with a list of values, or Exists or DoesNotExist without"});
  }
  if (!has_values) return;
  for (Manifest& value : expression["values"]) CheckValue(key, value, findings);
}

void CheckAsController(Manifest& metric, std::vector<Finding>& findings) {
  const auto has = [&](const char* path, Manifest::value_t type, const char* fix) {
    const Manifest& part = At(metric, path);
    if (part.type() != type && !part.is_null()) {
      findings.push_back({"refused-selector", fmt::format("{} has the wrong form.", path),
                          kApiServerRefuses, fix});
    }
    return part.type() == type;
  };

  if (has("selector.matchLabels", Manifest::value_t::object,
          "write lines of KEY: VALUE under it")) {
    for (const auto& [key, value] : metric["selector"]["matchLabels"].items()) {
      CheckKey(key, findings);
      CheckValue(key, value, findings);
    }
  }
  if (has("selector.matchExpressions", Manifest::value_t::array,
          "start each entry with \"- key:\"")) {
    for (Manifest& expression : metric["selector"]["matchExpressions"]) {
      CheckExpression(expression, findings);
    }
  }
}

// Tries the keys that were probably meant, in place of each of matchLabels that is refused.
std::string RenameKeys(Manifest& metric, const Subject& subject, const std::string& namespace_name,
                       const AnswerOptions& options) {
  if (!At(metric, "selector.matchLabels").is_object()) return "";
  const auto refusal = [&](const std::string& key, const Manifest& value) {
    Selector selector({{key, Operator::kIn, {TextAt(value, "")}}});
    return Plan::Make(namespace_name, TextAt(metric, "name"), std::move(selector), options, subject)
        .status();
  };
  const std::vector<std::string> keys = Split(
      "source by reduce window deployment statefulset container pod node instance_id gpu model "
      "queue cohort partition resource user project",
      ' ');
  std::vector<std::string> renamed;
  Manifest& labels = metric["selector"]["matchLabels"];
  const Manifest written = std::exchange(labels, Manifest::object());
  for (const auto& [key, value] : written.items()) {
    const std::string nearest = Nearest(key, keys);
    const bool close = EditDistance(Lowercase(key), nearest) <= (key.size() > 4 ? 2 : 0);
    const std::string meant = close ? nearest : "label." + key;
    const bool mends = absl::IsInvalidArgument(refusal(key, value)) &&
                       !key.starts_with("resource.") && refusal(meant, value).ok();
    labels[mends ? meant : key] = value;
    if (mends) renamed.push_back(fmt::format("{} for {}", meant, key));
  }
  return renamed.empty() ? "" : "write " + Join(renamed);
}

}  // namespace

std::optional<HpaRequest> CheckSelector(MetricSource source, const std::string& namespace_name,
                                        const HpaContext& context, std::vector<Finding>& findings) {
  Manifest& metric = source.fields["metric"];
  CheckAsController(metric, findings);
  std::vector<Finding> remaining;
  CheckAsController(metric, remaining);
  if (!remaining.empty()) return std::nullopt;

  const auto make_plan = [&](const AnswerOptions& options) {
    const HpaMetric listed = source.Model();
    return Plan::Make(namespace_name, listed.name, listed.selector, options, listed.subject());
  };
  if (const HpaMetric listed = source.Model();
      !context.options.catalogue.Find(listed.name, listed.subject()).ok())
    return std::nullopt;
  // Who may cross namespaces is in the adapter's config, which a real read shows.
  AnswerOptions lenient = context.options;
  lenient.cross_namespace_readers = {namespace_name};
  absl::StatusOr<Plan> plan = make_plan(lenient);

  if (!plan.ok()) {
    const std::string fix =
        RenameKeys(metric, source.Model().subject(), namespace_name, context.options);
    findings.push_back({"bad-selector", fmt::format("{}.", MessageOf(plan.status())),
                        "The adapter answers with a 400, so the HPA shows <unknown> and holds.",
                        fix.empty() ? "correct or remove that term of the selector" : fix});
    plan = make_plan(lenient);
    if (!plan.ok()) return std::nullopt;
  }

  return HpaRequest{.plan = *plan,
                    .name = Lowercase(TextAt(metric, "name")),
                    .bound = make_plan(context.options).ok() && IsBindable(*plan, context.options)};
}

void RemoveTerms(Manifest& metric, const std::string& key) {
  if (!At(metric, "selector").is_object()) return;
  Manifest& selector = metric["selector"];
  if (At(selector, "matchLabels").is_object()) selector["matchLabels"].erase(key);
  if (At(selector, "matchExpressions").is_array()) {
    std::erase_if(selector["matchExpressions"].get_ref<Manifest::array_t&>(),
                  [&](const Manifest& expression) { return TextAt(expression, "key") == key; });
  }
  for (const char* part : {"matchLabels", "matchExpressions"}) {
    if (At(selector, part).empty()) selector.erase(part);
  }
  if (selector.empty()) metric.erase("selector");
}

}  // namespace usage_adapter
