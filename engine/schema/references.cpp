#include "engine/schema/references.h"

#include <charconv>
#include <nlohmann/json.hpp>

#include "engine/schema/algebra.h"
#include "engine/tokenizer/characters.h"

namespace sluice::schema {
namespace {

std::string_view text_member(const Json& schema, const char* name) {
  const auto found = schema.find(name);
  return found != schema.end() && found->is_string() ? found->get_ref<const std::string&>()
                                                     : std::string_view();
}

// Draft 4 spells it `id`.
std::string_view id_of(const Json& schema) {
  const std::string_view id = text_member(schema, "$id");
  return id.empty() ? text_member(schema, "id") : id;
}

std::string_view without_fragment(std::string_view address) { return address.substr(0, address.find('#')); }

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view digits = text.substr(i + 1, 2);
    uint8_t byte = 0;
    const bool is_escape =
        text[i] == '%' && std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.begin() + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return decoded;
}

}  // namespace

Place Place::child(const Json& value, std::string_view name) const {
  constexpr size_t kLongestName = 64;
  constexpr size_t kLongestPath = 512;
  const bool is_resource = !without_fragment(id_of(value)).empty();
  return {&value, is_resource ? &value : resource,
          path.size() > kLongestPath ? path : fmt::format("{}/{}", path, name.substr(0, kLongestName))};
}

const Json* References::member(const Json& parent, const std::string& name) {
  if (parent.is_array()) {
    size_t index = parent.size();
    std::from_chars(name.data(), name.data() + name.size(), index);
    return index < parent.size() ? &parent[index] : nullptr;
  }
  if (!parent.is_object()) return nullptr;
  auto& members = members_[&parent];
  if (members.empty()) {
    for (const auto& [key, value] : parent.get_ref<const Json::object_t&>()) members[key] = &value;
  }
  const auto found = members.find(name);
  return found == members.end() ? nullptr : found->second;
}

std::optional<Place> References::walk(Place place, std::string_view pointer) {
  while (!pointer.empty()) {
    const std::string_view token = pointer.substr(1, pointer.find('/', 1) - 1);
    pointer.remove_prefix(1 + token.size());
    const Json* next = member(*place.json, replace_all(replace_all(token, "~1", "/"), "~0", "~"));
    if (next == nullptr) return std::nullopt;
    place = place.child(*next, token);
  }
  return place;
}

void References::index(const Place& place) {
  const std::string_view id = id_of(*place.json);
  const std::string_view anchor = text_member(*place.json, "$anchor");
  const std::string_view address = without_fragment(id);
  if (!anchor.empty()) names_->insert({{place.resource, fmt::format("#{}", anchor)}, place});
  if (id.starts_with('#')) names_->insert({{place.resource, std::string(id)}, place});
  if (!address.empty()) names_->insert({{nullptr, std::string(address)}, place});
  for (const auto& item : place.json->items()) {
    if (item.value().is_structured()) index(place.child(item.value(), item.key()));
  }
}

const Place* References::named(const Json* resource, const std::string& name) {
  if (!names_) {
    names_.emplace();
    index(root_);
  }
  const auto found = names_->find({resource, name});
  return found == names_->end() ? nullptr : &found->second;
}

Place References::follow(const Place& from, const std::string& reference) {
  const std::string address(without_fragment(reference));
  const std::string fragment = percent_decoded(std::string_view(reference).substr(address.size()));
  Place base = {from.resource, from.resource};
  if (!address.empty()) {
    // An id as it is written, or relative to the root's.
    const std::string_view root_id = id_of(*root_.json);
    const std::string_view folder = root_id.substr(0, root_id.rfind('/') + 1);
    const Place* found = named(nullptr, address);
    if (found == nullptr) found = named(nullptr, std::string(folder) + address);
    if (found == nullptr) throw InputError("it points to another document, and none is fetched");
    base = *found;
  }
  if (fragment.size() > 1 && fragment[1] != '/') {
    if (const Place* found = named(base.json, fragment)) return *found;
  } else {
    const std::string_view pointer = std::string_view(fragment).substr(fragment.empty() ? 0 : 1);
    if (const std::optional<Place> found = walk(base, pointer)) return *found;
    // Generators give ids to inner schemas, and still point from the root.
    if (const std::optional<Place> found = walk(root_, pointer); found && address.empty()) return *found;
  }
  throw Malformed(from.path, "its '$ref' points to nothing");
}

}  // namespace sluice::schema
