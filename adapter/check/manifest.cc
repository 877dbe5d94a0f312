#include "check/manifest.h"

#include <set>

#include <absl/functional/function_ref.h>
#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>
#include <yaml-cpp/yaml.h>

#include "base/text.h"
#include "config/yaml_documents.h"
#include "kube/watch/decode.h"

namespace usage_adapter {
namespace {

constexpr int kDeepest = 64;
constexpr int kMostNodes = 20'000;

// As kubectl reads a scalar that has no quotes. One that is no string, but would be written back
// otherwise, such as 1.10 or yes, is kept as its bytes.
Manifest PlainScalar(const std::string& text) {
  Manifest typed = Manifest::parse(text, nullptr, /*allow_exceptions=*/false);
  if (bool flag = false; YAML::convert<bool>::decode(YAML::Node(text), flag)) typed = flag;
  if (!typed.is_number() && !typed.is_boolean()) return text;
  return typed.dump() == text ? typed
                              : Manifest::binary(std::vector<uint8_t>(text.begin(), text.end()));
}

using YamlMembers = std::vector<std::pair<YAML::Node, YAML::Node>>;

// Converts one object. Aliases can make a small file endless, so it counts the nodes.
class YamlConverter {
 public:
  explicit YamlConverter(std::vector<RepeatedKey>& repeated) : repeated_(repeated) {}

  // NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
  Manifest OfMembers(const YamlMembers& members, int depth = 0) {
    Manifest converted = Manifest::object();
    std::set<std::string> written;
    for (const auto& [key, value] : members) {
      if (!key.IsScalar())
        throw YAML::Exception(key.Mark(),
                              "this looks like a template; pipe helm template to check -f -");
      Manifest member = Of(value, depth + 1);
      if (key.Scalar() == "<<") {
        Merge(member, converted);
        continue;
      }
      if (!written.insert(key.Scalar()).second)
        repeated_.push_back({key.Scalar(), key.Mark().line + 1});
      converted[key.Scalar()] = std::move(member);
    }
    return converted;
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
  Manifest Of(const YAML::Node& node, int depth) {
    if (++nodes_ > kMostNodes || depth > kDeepest)
      throw YAML::Exception(node.Mark(), "the HPA is too large or too deep");
    if (node.IsScalar())
      return node.Tag() == "?" ? PlainScalar(node.Scalar()) : Manifest(node.Scalar());
    if (node.IsMap()) return OfMembers({node.begin(), node.end()}, depth);
    if (node.IsNull()) return nullptr;
    Manifest converted = Manifest::array();
    for (const YAML::Node& item : node) converted.push_back(Of(item, depth + 1));
    return converted;
  }

  // A merge key takes one map, or a list of them in which the first wins.
  static void Merge(const Manifest& merged, Manifest& into) {
    for (const Manifest& map : merged.is_array() ? merged : Manifest::array({merged})) {
      if (!map.is_object()) continue;
      for (const auto& [key, value] : map.items()) {
        if (!into.contains(key)) into[key] = value;
      }
    }
  }

  std::vector<RepeatedKey>& repeated_;
  int nodes_ = 0;
};

// In the API server's own lists, only the list has a version and a kind.
struct Enclosing {
  std::string api_version{};
  std::string kind{};
};

Enclosing OfItemsIn(const std::string& api_version, const std::string& list_kind) {
  const std::string kind = list_kind.substr(0, list_kind.size() - std::string_view("List").size());
  return {kind.empty() ? "" : api_version, kind};
}

// Keeps the object if it is of a kind that is checked, and only then has it made.
void Keep(const std::string& api_version, const std::string& kind, const Enclosing& list,
          absl::FunctionRef<Manifest()> make, ManifestFile& file) {
  ++file.objects;
  const bool bare = kind.empty() && !list.kind.empty();
  const std::string_view meant =
      bare ? MeantKind(list.api_version, list.kind) : MeantKind(api_version, kind);
  if (WorkloadRef workload{"apps", kind}; workload.IsWatched()) {
    const Manifest object = make();
    workload.name = TextAt(object, "metadata.name");
    const auto pod = nlohmann::json(At(object, "spec.template"));
    if (DecodePod(Json(&pod), {}).serves_models)
      file.model_servers.emplace(TextAt(object, "metadata.namespace"), workload);
  }
  if (meant.empty()) return;
  Manifest object =
      bare ? Manifest{{"apiVersion", list.api_version}, {"kind", list.kind}} : Manifest::object();
  object.update(make());
  (meant == kHpaKind ? file.hpas : file.scaled).push_back(std::move(object));
}

// NOLINTNEXTLINE(misc-no-recursion): no manifest that was read is deep.
void CollectJson(const Manifest& object, const Enclosing& list, ManifestFile& file) {
  const std::string api_version = TextAt(object, "apiVersion");
  const std::string kind = TextAt(object, "kind");
  if (kind.ends_with("List")) {
    for (const Manifest& item : At(object, "items"))
      CollectJson(item, OfItemsIn(api_version, kind), file);
  } else if (object.is_object()) {
    Keep(api_version, kind, list, [&] { return object; }, file);
  }
}

// Objects that were pasted together with no --- between them make one map with its keys repeated.
std::vector<YamlMembers> ObjectsIn(const YAML::Node& map, ManifestFile& file) {
  std::vector<YamlMembers> objects(1);
  std::set<std::string> seen;
  for (const auto& member : map) {
    const std::string& key = member.first.Scalar();
    if ((key == "apiVersion" || key == "kind") && !seen.insert(key).second) {
      file.repeated_keys.push_back({key, member.first.Mark().line + 1, /*begins_object=*/true});
      objects.emplace_back();
      seen = {key};
    }
    objects.back().emplace_back(member.first, member.second);
  }
  return objects;
}

YAML::Node MemberOf(const YamlMembers& members, std::string_view key) {
  const auto found = std::ranges::find_if(
      members, [&](const auto& member) { return member.first.Scalar() == key; });
  return found == members.end() ? YAML::Node() : found->second;
}

// NOLINTNEXTLINE(misc-no-recursion): lists are followed one deep, or two with a List of them.
void CollectYaml(const YAML::Node& map, const Enclosing& list, int depth, ManifestFile& file) {
  for (const YamlMembers& members : ObjectsIn(map, file)) {
    const std::string api_version = MemberOf(members, "apiVersion").Scalar();
    const std::string kind = MemberOf(members, "kind").Scalar();
    const YAML::Node items = MemberOf(members, "items");
    if (!kind.ends_with("List") || !items.IsSequence()) {
      Keep(
          api_version, kind, list,
          [&] { return YamlConverter(file.repeated_keys).OfMembers(members); }, file);
      continue;
    }
    if (depth > 1) throw YAML::Exception(items.Mark(), "its lists are nested too deep");
    for (const YAML::Node& item : items) {
      if (item.IsMap()) CollectYaml(item, OfItemsIn(api_version, kind), depth + 1, file);
    }
  }
}

// kubectl reads JSON as JSON, which has escapes that YAML lacks.
bool IsJsonObject(std::string_view text) {
  JsonFields only_kind;
  only_kind.Add("kind");
  return Trim(text).starts_with('{') && JsonDocument::Parse(text, only_kind, kDeepest).ok();
}

// NOLINTNEXTLINE(misc-no-recursion): no manifest that was read is deep.
void Emit(const Manifest& value, YAML::Emitter& out) {
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    const bool plain = PlainScalar(text).is_string() && !text.empty() &&
                       absl::ascii_isalpha(static_cast<unsigned char>(text[0]));
    // YAML takes some characters for line breaks, and refuses others.
    const bool is_printable = Excerpt(text, text.size()) == text;
    if (!plain || !is_printable) out << YAML::DoubleQuoted;
    if (!is_printable) out << YAML::EscapeNonAscii;
    out << text;
  } else if (value.is_array()) {
    out << YAML::BeginSeq;
    for (const Manifest& item : value) Emit(item, out);
    out << YAML::EndSeq;
  } else if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& [key, member] : value.items()) {
      // YAML allows a plain key 1,024 characters, and a byte's escape takes up to six.
      if (key.size() > 170) out << YAML::LongKey;
      Emit(key, out);
      Emit(member, out);
    }
    out << YAML::EndMap;
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    out << TextAt(value, "");
  }
}

// Every scalar becomes the text that was written, since YAML lets a name or a quantity be a number.
// NOLINTNEXTLINE(misc-no-recursion): no manifest that was read is deep.
nlohmann::json AsText(const Manifest& value) {
  if (value.is_null()) return nullptr;
  if (!value.is_structured()) return TextAt(value, "");
  nlohmann::json json = value.is_array() ? nlohmann::json::array() : nlohmann::json::object();
  for (const auto& [key, member] : value.items()) {
    (value.is_array() ? json.emplace_back() : json[key]) = AsText(member);
  }
  return json;
}

}  // namespace

std::string_view MeantKind(std::string_view api_version, std::string_view kind) {
  for (const std::string_view known :
       {kHpaKind, std::string_view("ScaledObject"), std::string_view("ScaledJob")}) {
    if (kind == known || EditDistance(Lowercase(kind.substr(0, 100)), Lowercase(known)) <= 2)
      return known;
  }
  return api_version.starts_with("autoscaling/") && kind != "Scale" ? kHpaKind : "";
}

Hpa ModelOf(const Manifest& hpa) {
  const nlohmann::json json = AsText(hpa);
  return DecodeHpa(Json(&json), {});
}

HpaMetric ModelOfSource(const Manifest& source, MetricType type) {
  const nlohmann::json json = AsText(source);
  return DecodeHpaMetric(Json(&json), type);
}

absl::StatusOr<ManifestFile> ReadManifests(const std::string& text, const std::string& path) {
  ManifestFile file;
  if (const std::string_view json = WithoutByteOrderMark(text); IsJsonObject(json)) {
    if (const Manifest object = Manifest::parse(json, nullptr, /*allow_exceptions=*/false);
        object.is_object()) {
      CollectJson(object, {}, file);
      return file;
    }
  }
  try {
    for (const YAML::Node& document : LoadYamlDocuments(text)) {
      if (document.IsScalar() || document.IsSequence()) {
        throw YAML::Exception(document.Mark(),
                              "expected a Kubernetes object, with apiVersion and kind");
      }
      if (document.IsMap()) CollectYaml(document, {}, 0, file);
    }
  } catch (const YAML::Exception& error) {
    const bool has_tabs = text.find("\n\t") != std::string::npos;
    return BadRequest("{}:{}: not a valid manifest: {}{}", path, std::max(error.mark.line, 0) + 1,
                      Excerpt(error.msg), has_tabs ? "; indent with spaces, not tabs" : "");
  }
  return file;
}

std::string ToApplicableYaml(Manifest manifest) {
  manifest.erase("status");
  if (At(manifest, "metadata").is_object()) {
    Manifest& metadata = manifest["metadata"];
    for (const char* key : {"uid", "resourceVersion", "generation", "creationTimestamp",
                            "managedFields", "selfLink"}) {
      metadata.erase(key);
    }
    if (At(metadata, "annotations").is_object()) {
      metadata["annotations"].erase("kubectl.kubernetes.io/last-applied-configuration");
      if (metadata["annotations"].empty()) metadata.erase("annotations");
    }
  }
  YAML::Emitter out;
  Emit(manifest, out);
  return std::string(out.c_str()) + "\n";
}

const Manifest& At(const Manifest& manifest, std::string_view path) {
  static const Manifest nothing;
  const Manifest* place = &manifest;
  for (const std::string& key : Split(path, '.')) {
    const auto member = place->find(key);
    if (member == place->end()) return nothing;
    place = &*member;
  }
  return *place;
}

std::string TextAt(const Manifest& manifest, std::string_view path) {
  const Manifest& value = At(manifest, path);
  if (value.is_string()) return value.get<std::string>();
  if (value.is_binary()) return {value.get_binary().begin(), value.get_binary().end()};
  return value.is_number() || value.is_boolean() ? value.dump() : "";
}

}  // namespace usage_adapter
