// The keywords of one schema object. Reading one names it in any fault or, for a lenient algebra, skips it.
#pragma once

#include <functional>
#include <string_view>

#include "engine/schema/algebra.h"
#include "engine/schema/references.h"

namespace sluice::schema {

class Keywords {
 public:
  using Reading = std::function<void(const Place& value)>;

  // The place holds an object, and outlives this.
  Keywords(Algebra& algebra, const Place& place) : algebra_(algebra), place_(place) {}

  const Json* find(std::string_view keyword) const;
  bool has(std::string_view keyword) const { return find(keyword) != nullptr; }
  bool is_true(std::string_view keyword) const;
  Origin origin(std::string_view keyword) const { return fmt::format("'{}' at {}", keyword, place_.path); }

  // These do nothing if the keyword is absent.
  void read(std::string_view keyword, const Reading& reading);
  void read_count(std::string_view keyword, uint32_t& count);
  void refuse(std::string_view keyword, std::string_view reason);

  bool skipped_any() const { return skipped_any_; }

 private:
  Algebra& algebra_;
  const Place& place_;
  bool skipped_any_ = false;
};

// These throw Malformed for a value of another type.
const std::string& as_string(const Place& value);
Decimal as_decimal(const Place& value);
void for_each_item(const Place& array, const Keywords::Reading& visit);
void for_each_member(const Place& object, const std::function<void(const std::string&, const Place&)>& visit);

}  // namespace sluice::schema
