// Sets of numbers, as regular symbols over decimal notation without exponents.
//
// A set holds every such spelling of its numbers (1, 1.0, 1.00), minus zero aside, so that sets can be
// intersected and subtracted as symbols. Only `writable` limits the digits.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/grammar/grammar.h"

namespace sluice::schema {

struct Decimal {
  explicit Decimal(std::string_view text);  // such as -12.5, with no zeros to spare

  bool is_zero() const { return whole == "0" && fraction.empty(); }
  std::string text() const;

  bool negative = false;
  std::string whole;
  std::string fraction;  // may be empty
};

enum class Side : uint8_t { below, above };

class Numbers {
 public:
  explicit Numbers(GrammarBuilder& builder);

  Symbol all() const { return all_; }
  Symbol integers() const { return integers_; }
  Symbol exactly(const Decimal& number);
  Symbol beyond(const Decimal& bound, Side side, bool inclusive);
  Symbol multiples(const Decimal& step);  // throws InputError if the step has too many digits

  Symbol intersect(Symbol left, Symbol right) const;
  Symbol subtract(Symbol left, Symbol right) const;

  // What a reply may write for a set. Integers alone get no point. Under a bound, a number with a point has
  // at most 15 digits, so that rounding it to a double cannot carry it onto the bound.
  Symbol writable(Symbol set);

 private:
  Symbol digit(int least, int most) const;
  Symbol digits(uint32_t min, uint32_t max = kUnbounded) const {
    return builder_.repeat(digit(0, 9), min, max);
  }
  Symbol digit_beyond(char bound, Side side, int least = 0) const;
  Symbol whole_part(uint32_t longest) const;
  Symbol with_sign(Symbol magnitudes) const;
  Symbol spellings(const Decimal& number) const;
  Symbol fractions_beyond(std::string_view bound, Side side) const;
  Symbol magnitudes_beyond(const Decimal& bound, Side side) const;
  Symbol short_decimals() const;
  std::vector<Symbol> prepend_digit(const std::vector<Symbol>& rests, const std::vector<Symbol>& ends) const;

  GrammarBuilder& builder_;
  Symbol point_;
  Symbol minus_;
  Symbol zeros_;
  Symbol any_fraction_;   // with its point, or empty
  Symbol zero_fraction_;  // the same
  Symbol magnitudes_;
  Symbol all_;
  Symbol integers_;
  std::vector<Symbol> long_constants_;  // writable, whatever their length
};

}  // namespace sluice::schema
