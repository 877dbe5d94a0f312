#include "sources/yarn/reply.h"

#include "base/text.h"
#include "model/queues.h"

namespace usage_adapter {
namespace {

// Outside strings, no valid JSON has an N or an I. Each such word becomes an empty string, which is
// never longer, so a 30 MB reply needs no copy.
void BlankBareWords(std::string& text) {
  const auto has = [&](const char* word) { return text.find(word) != std::string::npos; };
  if (!has("NaN") && !has("INF") && !has("Infinity")) return;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (in_string && text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      in_string = !in_string;
    } else if (!in_string && (text[i] == 'N' || text[i] == 'I' || text[i] == '-')) {
      for (const std::string_view word : {"NaN", "INF", "-INF", "Infinity", "-Infinity"}) {
        if (!std::string_view(text).substr(i).starts_with(word)) continue;
        text.replace(i, word.size(), "\"\"" + std::string(word.size() - 2, ' '));
        i += word.size() - 1;
        break;
      }
    }
  }
}

std::string ResourceNamed(const std::string& name) {
  constexpr std::string_view kBuiltIn = "yarn.io/";
  if (name == "memory-mb") return "memory";
  return name.starts_with(kBuiltIn) ? name.substr(kBuiltIn.size()) : name;
}

}  // namespace

absl::StatusOr<JsonDocument> ParseYarnJson(std::string text, const JsonFields& keep,
                                           int64_t max_nesting) {
  const std::string_view start = Trim(WithoutByteOrderMark(text));
  if (start.empty()) return Unavailable("the reply is empty");
  if (start.starts_with('<')) {
    return Unavailable(
        "the reply is HTML or XML, not JSON. If it is a login page, check the source's auth");
  }
  if (!start.starts_with('{')) {
    return Unavailable("the reply is not JSON (\"{}\")", Excerpt(start, 80));
  }
  BlankBareWords(text);
  return JsonDocument::Parse(text, keep, max_nesting);
}

std::vector<Json> ListOf(Json list) {
  if (!list.Members().empty() || !list.String().empty()) return {list};
  return list.Items();
}

std::optional<Resources> ReadResources(Json resources) {
  const std::optional<double> memory = resources["memory"].Number();
  if (!memory) return std::nullopt;
  Resources read = {{"memory", *memory}, {"vcores", resources["vCores"].Number().value_or(0)}};
  // OpenPAI's patched Hadoop.
  if (const std::optional<double> gpus = resources["GPUs"].Number()) read["gpu"] = *gpus;
  for (const Json extra : ListOf(resources["resourceInformations"]["resourceInformation"])) {
    const std::optional<double> amount = extra["value"].Number();
    if (amount) read.emplace(ResourceNamed(extra["name"].String()), *amount);
  }
  return read;
}

std::vector<std::string_view> ResourceKeys() {
  return {"memory", "vCores", "GPUs", "resourceInformations", "resourceInformation",
          "name",   "value"};
}

void AddTo(Resources& sum, const Resources& more) {
  for (const auto& [name, amount] : more) sum[name] += amount;
}

double AmountOf(const Resources& resources, const std::string& name) {
  const auto found = resources.find(name);
  return found == resources.end() ? 0 : found->second;
}

std::string PartitionNamed(const std::string& label) {
  if (label.empty()) return kDefaultPartition;
  // No label may have a dot, so this name is free.
  return label == kDefaultPartition ? "label.default" : label;
}

}  // namespace usage_adapter
