#include "check/manifest.h"

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>
#include <yaml-cpp/yaml.h>

#include "base/text.h"
#include "config/yaml_documents.h"
#include "kube/watch/decode.h"

namespace usage_adapter {
namespace {

constexpr const char* kHpaKind = "HorizontalPodAutoscaler";

// As kubectl reads a scalar that has no quotes. One that is no string, but would be written back
// otherwise, such as 1.10 or yes, is kept as its bytes.
Manifest PlainScalar(const std::string& text) {
  Manifest typed = Manifest::parse(text, nullptr, /*allow_exceptions=*/false);
  if (bool flag = false; YAML::convert<bool>::decode(YAML::Node(text), flag)) typed = flag;
  if (!typed.is_number() && !typed.is_boolean()) return text;
  return typed.dump() == text ? typed
                              : Manifest::binary(std::vector<uint8_t>(text.begin(), text.end()));
}

// Aliases can make a small file endless, so `budget` counts down the nodes.
// NOLINTNEXTLINE(misc-no-recursion): the budget bounds the depth too.
Manifest FromYaml(const YAML::Node& node, int& budget, int depth = 0) {
  if (--budget < 0 || depth > 64) {
    throw YAML::Exception(node.Mark(), "the HPA is too large or too deep");
  }
  if (node.IsScalar()) {
    return node.Tag() == "?" ? PlainScalar(node.Scalar()) : Manifest(node.Scalar());
  }
  if (node.IsNull()) return nullptr;
  Manifest converted = node.IsMap() ? Manifest::object() : Manifest::array();
  for (const auto& member : node) {
    if (node.IsSequence()) {
      converted.push_back(FromYaml(member, budget, depth + 1));
    } else if (!member.first.IsScalar()) {
      throw YAML::Exception(member.first.Mark(),
                            "this looks like a template; pipe helm template to check -f -");
    } else if (member.first.Scalar() != "<<") {
      converted[member.first.Scalar()] = FromYaml(member.second, budget, depth + 1);
    } else if (const Manifest merged = FromYaml(member.second, budget, depth + 1);
               merged.is_object()) {
      for (const auto& [key, value] : merged.items()) {
        if (!converted.contains(key)) converted[key] = value;
      }
    }
  }
  return converted;
}

std::string ScalarIn(const YAML::Node& map, const char* key) {
  return map.IsMap() && map[key] && map[key].IsScalar() ? map[key].Scalar() : "";
}

void Collect(const YAML::Node& document, std::string_view wanted, std::vector<Manifest>& found) {
  const std::string kind = ScalarIn(document, "kind");
  const auto add = [&](const YAML::Node& object) {
    int budget = 20'000;
    found.push_back(FromYaml(object, budget));
  };
  if (kind == wanted) add(document);
  if (!kind.ends_with("List") || !document["items"]) return;
  for (const YAML::Node& item : document["items"]) {
    if (ScalarIn(item, "kind") == wanted) {
      add(item);
    } else if (kind.starts_with(wanted) && item.IsMap()) {
      // In the API server's own lists, only the list has these.
      add(item);
      Manifest typed = {{"apiVersion", ScalarIn(document, "apiVersion")}, {"kind", wanted}};
      typed.update(found.back());
      found.back() = typed;
    }
  }
}

// NOLINTNEXTLINE(misc-no-recursion): no manifest that was read is deep.
void Emit(const Manifest& value, YAML::Emitter& out) {
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    const bool plain = PlainScalar(text).is_string() && !text.empty() &&
                       absl::ascii_isalpha(static_cast<unsigned char>(text[0]));
    if (!plain) out << YAML::DoubleQuoted;
    out << text;
  } else if (value.is_array()) {
    out << YAML::BeginSeq;
    for (const Manifest& item : value) Emit(item, out);
    out << YAML::EndSeq;
  } else if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& [key, member] : value.items()) {
      // YAML allows a plain key 1,024 characters, and an escape takes four.
      if (key.size() > 250) out << YAML::LongKey;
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
  try {
    for (const YAML::Node& document : LoadYamlDocuments(text)) {
      if (document.IsScalar() || document.IsSequence()) {
        throw YAML::Exception(document.Mark(),
                              "expected a Kubernetes object, with apiVersion and kind");
      }
      Collect(document, kHpaKind, file.hpas);
      Collect(document, "ScaledObject", file.scaled_objects);
      if (document.IsMap()) file.objects += document["items"] ? document["items"].size() : 1;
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
