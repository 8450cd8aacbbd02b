// A place in a request's JSON body, read as the type that it should have.
//
// Null counts as absent. A wrong type throws an HttpError 400 that gives the field's path, what was
// expected and what was found. Every Field keeps the whole body alive.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/api/json.h"

namespace sluice {

class Field {
 public:
  // The whole body. Throws InputError unless it is a JSON object.
  static Field parse(std::string_view body);
  // The same, for a body that may be any JSON value.
  static Field parse_any(std::string_view body);

  explicit operator bool() const { return value_ != nullptr; }
  const std::string& path() const { return path_; }
  bool is_boolean() const;
  bool is_number() const;
  bool is_string() const;
  bool is_array() const;
  bool is_object() const;

  // An absent object has only absent members, and an absent array has no items.
  Field operator[](std::string_view key) const;
  std::vector<std::pair<std::string, Field>> members() const;
  size_t size() const;
  Field item(size_t index) const;
  auto items() const {
    return std::views::iota(size_t{0}, size()) |
           std::views::transform([array = *this](size_t index) { return array.item(index); });
  }

  // These throw if the field is absent.
  bool boolean() const;
  float number() const;
  int64_t wide_integer() const;  // wraps above 2^63
  int integer() const;           // saturates
  int integer_within(int least, int most) const;
  const std::string& string() const;
  std::string object_text() const;
  std::string array_text() const;

  // These leave the target as it is if the field is absent.
  void read(bool& target) const;
  void read(float& target) const;
  void read(int& target) const;
  void read(std::string& target) const;

  [[noreturn]] void expected(std::string_view what) const;
  // `problem` follows the path in the message, as in "must not be empty".
  [[noreturn]] void reject(std::string_view problem) const;
  // For a valid value that asks for a feature that is not built yet.
  [[noreturn]] void unsupported(std::string_view feature) const;

 private:
  Field(std::shared_ptr<const Json> value, std::string path);
  Field child(const Json* value, std::string path) const;

  std::shared_ptr<const Json> value_;
  std::string path_;  // "messages[0].content"; empty for the body
};

}  // namespace sluice
