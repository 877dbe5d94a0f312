#include "base/json.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/numbers.h>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace usage_adapter {

Json Json::operator[](std::string_view key) const {
  if (value_ == nullptr) return {};
  const auto member = value_->find(key);
  return member == value_->end() ? Json() : Json(&*member);
}

bool Json::Exists() const { return value_ != nullptr && !value_->is_null(); }

bool Json::IsTrue() const { return Exists() && value_->is_boolean() && value_->get<bool>(); }

std::string Json::String() const {
  return Exists() && value_->is_string() ? value_->get<std::string>() : "";
}

std::optional<int64_t> Json::Integer() const {
  if (!Exists() || !value_->is_number_integer()) return {};
  return value_->get<int64_t>();
}

std::optional<double> Json::Number() const {
  if (Exists() && value_->is_number()) return value_->get<double>();
  double number = 0;
  if (!absl::SimpleAtod(String(), &number) || !std::isfinite(number)) return {};
  return number;
}

std::vector<Json> Json::Items() const {
  std::vector<Json> items;
  if (!Exists() || !value_->is_array()) return items;
  for (const nlohmann::json& item : *value_) items.emplace_back(&item);
  return items;
}

std::vector<std::string> Json::Strings() const {
  std::vector<std::string> strings;
  for (const Json item : Items()) strings.push_back(item.String());
  return strings;
}

std::vector<std::pair<std::string, Json>> Json::Members() const {
  std::vector<std::pair<std::string, Json>> members;
  if (!Exists() || !value_->is_object()) return members;
  for (const auto& [key, value] : value_->items()) members.emplace_back(key, Json(&value));
  return members;
}

void JsonFields::Add(std::string_view path) {
  JsonFields* fields = this;
  const size_t colon = path.find(':');
  std::vector<std::string> keys = Split(path.substr(0, colon), '.');
  if (colon != std::string_view::npos) keys.emplace_back(path.substr(colon + 1));
  for (const std::string& key : keys) {
    const auto child = std::ranges::find(fields->children_, key, &JsonFields::key_);
    fields = child == fields->children_.end() ? &fields->children_.emplace_back() : &*child;
    fields->key_ = key;
  }
}

JsonFields JsonFields::AtAnyDepth(std::span<const std::string_view> keys) {
  JsonFields fields;
  fields.at_any_depth_ = true;
  for (const std::string_view key : keys) fields.children_.emplace_back().key_ = key;
  return fields;
}

const JsonFields* JsonFields::Find(std::string_view key) const {
  if (children_.empty()) return this;
  const auto child = std::ranges::find(children_, key, &JsonFields::key_);
  if (child == children_.end()) return nullptr;
  return at_any_depth_ ? this : &*child;
}

std::string JsonDocument::ToString() const { return DumpJson(*root_); }

std::string DumpJson(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void AppendJsonString(std::string& json, std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    json += '"';
    json += text;
    json += '"';
  } else {
    json += DumpJson(text);
  }
}

std::string AsUtf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }))
    return std::string(text);
  return nlohmann::json::parse(DumpJson(text)).get<std::string>();
}

}  // namespace usage_adapter
