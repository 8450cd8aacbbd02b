#include "server/api/field.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "server/http/error.h"

namespace sluice {
namespace {

template <typename Number>
Number saturate(double value) {
  using Limits = std::numeric_limits<Number>;
  return static_cast<Number>(std::clamp<double>(value, Limits::lowest(), Limits::max()));
}

}  // namespace

Field::Field(std::shared_ptr<const Json> value, std::string path)
    : value_(std::move(value)), path_(std::move(path)) {}

Field Field::parse(std::string_view body) { return {std::make_shared<const Json>(parse_object(body)), ""}; }

Field Field::parse_any(std::string_view body) {
  return {std::make_shared<const Json>(parse_ordered_json(body)), "body"};
}

Field Field::child(const Json* value, std::string path) const {
  if (value == nullptr || value->is_null()) return {nullptr, std::move(path)};
  return {std::shared_ptr<const Json>(value_, value), std::move(path)};
}

bool Field::is_boolean() const { return value_ && value_->is_boolean(); }
bool Field::is_number() const { return value_ && value_->is_number(); }
bool Field::is_string() const { return value_ && value_->is_string(); }
bool Field::is_array() const { return value_ && value_->is_array(); }
bool Field::is_object() const { return value_ && value_->is_object(); }

Field Field::operator[](std::string_view key) const {
  std::string path = path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key);
  if (!value_) return child(nullptr, std::move(path));
  if (!is_object()) expected("an object");
  const auto found = value_->find(std::string(key));
  return child(found == value_->end() ? nullptr : &*found, std::move(path));
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  if (!value_) return {};
  if (!is_object()) expected("an object");
  std::vector<std::pair<std::string, Field>> members;
  for (const auto& [key, value] : value_->get_ref<const Json::object_t&>()) {
    members.emplace_back(key, child(&value, fmt::format("{}.{}", path_, key)));
  }
  return members;
}

size_t Field::size() const {
  if (value_ && !is_array()) expected("an array");
  return value_ ? value_->size() : 0;
}

Field Field::item(size_t index) const {
  return child(index < size() ? &(*value_)[index] : nullptr, fmt::format("{}[{}]", path_, index));
}

bool Field::boolean() const {
  if (!is_boolean()) expected("true or false");
  return value_->get<bool>();
}

float Field::number() const {
  if (!is_number()) expected("a number");
  return saturate<float>(value_->get<double>());
}

int64_t Field::wide_integer() const {
  if (value_ && value_->is_number_integer()) return value_->get<int64_t>();
  // Some languages write every number as a float.
  constexpr double kLargest = 0x1p62;
  const double value = is_number() ? value_->get<double>() : NAN;
  if (value != std::trunc(value)) expected("an integer");
  return static_cast<int64_t>(std::clamp(value, -kLargest, kLargest));
}

int Field::integer() const {
  wide_integer();  // for its check
  return saturate<int>(value_->get<double>());
}

int Field::integer_within(int least, int most) const {
  const int value = integer();
  if (value < least) expected(fmt::format("at least {}", least));
  if (value > most) expected(fmt::format("at most {}", most));
  return value;
}

const std::string& Field::string() const {
  if (!is_string()) expected("a string");
  return value_->get_ref<const std::string&>();
}

std::string Field::object_text() const {
  if (!is_object()) expected("an object");
  return to_text(*value_);
}

std::string Field::array_text() const {
  if (!is_array()) expected("an array");
  return to_text(*value_);
}

void Field::read(bool& target) const {
  if (value_) target = boolean();
}

void Field::read(float& target) const {
  if (value_) target = number();
}

void Field::read(int& target) const {
  if (value_) target = integer();
}

void Field::read(std::string& target) const {
  if (value_) target = string();
}

void Field::expected(std::string_view what) const {
  constexpr size_t kLongestQuote = 40;
  if (!value_) {
    throw HttpError(400, fmt::format("'{}' is required, and must be {}", path_, what),
                    "missing_required_parameter", path_);
  }
  std::string found = is_array() ? "an array" : is_object() ? "an object" : to_text(*value_);
  if (found.size() > kLongestQuote) found = "a long string";
  reject(fmt::format("must be {}, but is {}", what, found));
}

void Field::reject(std::string_view problem) const {
  throw HttpError(400, fmt::format("'{}' {}", path_, problem), "invalid_value", path_);
}

void Field::unsupported(std::string_view feature) const {
  throw HttpError(400, fmt::format("'{}' asks for {}, which is not supported yet", path_, feature),
                  "unsupported_parameter", path_);
}

}  // namespace sluice
