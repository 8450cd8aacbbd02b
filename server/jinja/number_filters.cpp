// The filters that make or change a number.
#include <algorithm>
#include <array>
#include <cmath>

#include "server/jinja/arithmetic.h"
#include "server/jinja/builtins.h"
#include "server/jinja/strings.h"

namespace sluice::jinja {
namespace {

std::optional<double> try_real(const Value& value) {
  value.require_defined();
  if (value.is<Text>()) return parse_real(strip(value.text()).view());
  return value.is_number() ? std::optional(value.real()) : std::nullopt;
}

Value as_float(const Value& self, Arguments& arguments) {
  const Value absent = arguments.take("default", 0.0);
  const auto real = try_real(self);
  return real ? *real : absent;
}

Value as_int(const Value& self, Arguments& arguments) {
  const Value absent = arguments.take("default", 0);
  const auto base = static_cast<int>(arguments.take("base", 10).index());
  if (self.is_integral()) return self.integer();
  if (const auto exact = self.is<Text>() ? parse_integer(strip(self.text()).view(), base) : std::nullopt)
    return *exact;
  const auto real = try_real(self);
  return real && std::isfinite(*real) ? to_integer(*real) : absent;
}

Value absolute(const Value& self, Arguments& /*arguments*/) {
  if (std::signbit(self.real())) return negate(self);
  return self.is<bool>() ? self.integer() : self;
}

// Python's round(): to the nearest, and from a tie to the even.
Value round_nearest(const Value& number, int64_t places) {
  if (places < 0) {
    const double unit = std::pow(10.0, static_cast<double>(-places));
    const double rounded = std::nearbyint(number.real() / unit) * unit;
    return number.is_integral() ? Value(to_integer(rounded)) : rounded;
  }
  if (number.is_integral()) return number.integer();
  // Printing rounds the exact binary value; scaling by a power of ten would not.
  constexpr int64_t kAllPlaces = 340;
  places = std::min(places, kAllPlaces);
  Budget::spend(4 * places);
  return *parse_real(fmt::format("{:.{}f}", number.real(), places));
}

Value rounded(const Value& self, Arguments& arguments) {
  const int64_t places = arguments.take("precision", 0).index();
  const Text method = arguments.take("method", Text("common")).text();
  if (method.view() == "common") return round_nearest(self, places);
  if (method.view() != "ceil" && method.view() != "floor")
    throw InputError("round's method is common, ceil or floor");
  const double scale = std::pow(10.0, static_cast<double>(places));
  const double whole =
      method.view() == "ceil" ? std::ceil(self.real() * scale) : std::floor(self.real() * scale);
  return (whole + 0.0) / scale;  // the sum turns -0 into 0
}

Value filesizeformat(const Value& self, Arguments& arguments) {
  const bool binary = arguments.take_flag("binary");
  const auto bytes = try_real(self);
  if (!bytes) self.refuse("a number");
  const double base = binary ? 1024 : 1000;
  if (*bytes < base) return Text(fmt::format("{} Byte{}", to_integer(*bytes), *bytes == 1 ? "" : "s"));
  const std::string_view prefixes = binary ? "KMGTPEZY" : "kMGTPEZY";
  size_t prefix = 0;
  double unit = base;
  for (; prefix + 1 < prefixes.size() && *bytes >= unit * base; ++prefix) unit *= base;
  return Text(fmt::format("{:.1f} {}{}B", *bytes / unit, prefixes[prefix], binary ? "i" : ""));
}

constexpr auto kFilters = std::to_array<Builtin>({
    {"int", as_int},
    {"float", as_float},
    {"abs", absolute},
    {"round", rounded},
    {"filesizeformat", filesizeformat},
});

}  // namespace

std::span<const Builtin> number_filters() { return kFilters; }

}  // namespace sluice::jinja
