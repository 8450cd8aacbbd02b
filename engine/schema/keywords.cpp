#include "engine/schema/keywords.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

namespace sluice::schema {
namespace {

void expect(bool found, std::string_view wanted, const Place& value) {
  if (!found)
    throw Malformed(value.path, fmt::format("expected {}, found {}", wanted, value.json->type_name()));
}

}  // namespace

// Some generators write null for a keyword that they do not use.
const Json* Keywords::find(std::string_view keyword) const {
  const auto& members = place_.json->get_ref<const Json::object_t&>();
  const auto found =
      std::ranges::find_if(members, [&](const auto& member) { return member.first == keyword; });
  return found == members.end() || (found->second.is_null() && keyword != "const") ? nullptr : &found->second;
}

bool Keywords::is_true(std::string_view keyword) const {
  const Json* value = find(keyword);
  return value != nullptr && value->is_boolean() && value->get<bool>();
}

void Keywords::read(std::string_view keyword, const Reading& reading) {
  const Json* value = find(keyword);
  if (value != nullptr &&
      !algebra_.enforce(origin(keyword), [&] { reading(place_.child(*value, keyword)); })) {
    skipped_any_ = true;
  }
}

void Keywords::read_count(std::string_view keyword, uint32_t& count) {
  read(keyword, [&](const Place& value) {
    expect(value.json->is_number(), "a count", value);
    const auto number = value.json->get<double>();
    if (number < 0 || number != std::trunc(number)) {
      throw Malformed(value.path, fmt::format("expected a count, found {}", number));
    }
    count = static_cast<uint32_t>(std::min<double>(number, kUnbounded));
  });
}

void Keywords::refuse(std::string_view keyword, std::string_view reason) {
  read(keyword, [&](const Place& /*value*/) { throw InputError("{}", reason); });
}

const std::string& as_string(const Place& value) {
  expect(value.json->is_string(), "a string", value);
  return value.json->get_ref<const std::string&>();
}

Decimal as_decimal(const Place& value) {
  expect(value.json->is_number(), "a number", value);
  if (value.json->is_number_integer()) return Decimal(value.json->dump());
  std::array<char, 400> text{};  // any double fits
  return Decimal(
      {text.data(),
       std::to_chars(text.begin(), text.end(), value.json->get<double>(), std::chars_format::fixed).ptr});
}

void for_each_item(const Place& array, const Keywords::Reading& visit) {
  expect(array.json->is_array(), "an array", array);
  for (size_t i = 0; i < array.json->size(); ++i) visit(array.child((*array.json)[i], std::to_string(i)));
}

void for_each_member(const Place& object,
                     const std::function<void(const std::string&, const Place&)>& visit) {
  expect(object.json->is_object(), "an object", object);
  for (const auto& [name, value] : object.json->get_ref<const Json::object_t&>()) {
    visit(name, object.child(value, name));
  }
}

}  // namespace sluice::schema
