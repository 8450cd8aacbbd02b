#include "engine/schema/numbers.h"

#include <cstdlib>

#include "engine/error.h"

namespace sluice::schema {
namespace {

constexpr uint32_t kIntegerDigits = 19;   // as in a 64-bit integer
constexpr uint32_t kFractionDigits = 20;  // of a number under no bound
constexpr uint32_t kExactDigits = 15;     // decimals this short all round to different doubles
constexpr size_t kLargestModulus = 256;
constexpr size_t kLongestStep = 20;

}  // namespace

Decimal::Decimal(std::string_view text) {
  if (text.starts_with('-')) {
    negative = text != "-0";
    text.remove_prefix(1);
  }
  whole = text.substr(0, text.find('.'));
  if (whole.size() < text.size()) fraction = text.substr(whole.size() + 1);
}

std::string Decimal::text() const {
  return (negative ? "-" : "") + whole + (fraction.empty() ? "" : ".") + fraction;
}

Numbers::Numbers(GrammarBuilder& builder)
    : builder_(builder),
      point_(builder.literal(".")),
      minus_(builder.literal("-")),
      zeros_(builder.repeat(digit(0, 0), 0)),
      any_fraction_(builder.optional(builder.sequence({point_, digits(1)}))),
      zero_fraction_(builder.optional(builder.sequence({point_, digit(0, 0), zeros_}))),
      magnitudes_(builder.sequence({whole_part(kUnbounded), any_fraction_})),
      all_(with_sign(magnitudes_)),
      integers_(with_sign(builder.sequence({whole_part(kUnbounded), zero_fraction_}))) {}

Symbol Numbers::digit(int least, int most) const {
  if (least > most) return builder_.nothing();
  return builder_.characters({{static_cast<char32_t>('0' + least), static_cast<char32_t>('0' + most)}});
}

Symbol Numbers::digit_beyond(char bound, Side side, int least) const {
  return side == Side::above ? digit(bound - '0' + 1, 9) : digit(least, bound - '0' - 1);
}

Symbol Numbers::whole_part(uint32_t longest) const {
  if (longest == 0) return builder_.nothing();
  const Symbol others = digits(0, longest == kUnbounded ? longest : longest - 1);
  return builder_.choice({digit(0, 0), builder_.sequence({digit(1, 9), others})});
}

Symbol Numbers::with_sign(Symbol magnitudes) const {
  return builder_.sequence({builder_.optional(minus_), magnitudes});
}

Symbol Numbers::spellings(const Decimal& number) const {
  return builder_.sequence(
      {builder_.literal(number.text()), number.fraction.empty() ? zero_fraction_ : zeros_});
}

Symbol Numbers::exactly(const Decimal& number) {
  if (number.whole.size() + number.fraction.size() > kExactDigits) {
    long_constants_.push_back(builder_.literal(number.text()));
  }
  return spellings(number);
}

// What follows a whole part that is equal to the bound's.
Symbol Numbers::fractions_beyond(std::string_view bound, Side side) const {
  // From the last digit back, `rest` is what may follow if the digits so far are the bound's.
  Symbol rest =
      side == Side::above ? builder_.sequence({zeros_, digit(1, 9), digits(0)}) : builder_.nothing();
  for (size_t i = bound.size(); i-- > 0;) {
    if (side == Side::below && i + 1 < bound.size()) rest = builder_.optional(rest);
    rest = builder_.choice({builder_.sequence({digit_beyond(bound[i], side), digits(0)}),
                            builder_.sequence({builder_.literal(bound.substr(i, 1)), rest})});
  }
  rest = builder_.sequence({point_, rest});
  return side == Side::below && !bound.empty() ? builder_.optional(rest) : rest;
}

Symbol Numbers::magnitudes_beyond(const Decimal& bound, Side side) const {
  const uint32_t length = bound.whole.size();
  Symbol rest = fractions_beyond(bound.fraction, side);
  for (uint32_t i = length; i-- > 0;) {
    const Symbol deciding = digit_beyond(bound.whole[i], side, i == 0 && length > 1 ? 1 : 0);
    rest =
        builder_.choice({builder_.sequence({deciding, digits(length - 1 - i, length - 1 - i), any_fraction_}),
                         builder_.sequence({builder_.literal(bound.whole.substr(i, 1)), rest})});
  }
  const Symbol other_lengths =
      side == Side::above ? builder_.sequence({digit(1, 9), digits(length)}) : whole_part(length - 1);
  return builder_.choice({rest, builder_.sequence({other_lengths, any_fraction_})});
}

Symbol Numbers::beyond(const Decimal& bound, Side side, bool inclusive) {
  const Symbol plus = builder_.literal("");
  const Symbol sign = side == Side::above ? plus : minus_;  // of the numbers far out on that side
  std::vector<Symbol> parts;
  if (bound.is_zero() || bound.negative == (side == Side::below)) {
    parts = {builder_.sequence({sign, magnitudes_beyond(bound, Side::above)})};
  } else {
    parts = {builder_.sequence({sign, magnitudes_}),
             builder_.sequence({bound.negative ? minus_ : plus, magnitudes_beyond(bound, Side::below)})};
  }
  if (inclusive) parts.push_back(exactly(bound));
  return builder_.choice(parts);
}

// All three are indexed by the remainder of the digits so far. The text may end there, or go on with a digit.
std::vector<Symbol> Numbers::prepend_digit(const std::vector<Symbol>& rests,
                                           const std::vector<Symbol>& ends) const {
  std::vector<Symbol> longer;
  for (size_t remainder = 0; remainder < rests.size(); ++remainder) {
    std::vector<Symbol> options = {ends[remainder]};
    for (int next = 0; next <= 9; ++next) {
      options.push_back(
          builder_.sequence({digit(next, next), rests[(remainder * 10 + next) % rests.size()]}));
    }
    longer.push_back(builder_.choice(options));
  }
  return longer;
}

// The step is `modulus` times a power of ten. A multiple's digits down to that power leave no remainder, and
// the rest are zeros.
Symbol Numbers::multiples(const Decimal& step) {
  if (step.negative || step.is_zero()) throw InputError("it is not above 0");
  const std::string all_digits = step.whole + step.fraction;
  const std::string leading = all_digits.substr(0, all_digits.find_last_not_of('0') + 1);
  const double significant = std::strtod(leading.c_str(), nullptr);
  if (significant > kLargestModulus || all_digits.size() > kLongestStep) {
    throw InputError("it is not a number up to {} times a small power of ten", kLargestModulus);
  }
  const auto modulus = static_cast<size_t>(significant);

  std::vector<Symbol> rests(modulus);
  std::vector<Symbol> ends(modulus);  // the empty text, if zeros in the places left would give a multiple
  rests[0] = zeros_;
  ends[0] = builder_.literal("");
  for (size_t place = 0; place < step.fraction.size(); ++place) {
    const std::vector<Symbol> later = ends;
    for (size_t remainder = 0; remainder < modulus; ++remainder)
      ends[remainder] = later[remainder * 10 % modulus];
    rests = prepend_digit(rests, ends);
  }
  const Symbol last_zeros = builder_.literal(all_digits.substr(leading.size()));
  for (size_t remainder = 0; remainder < modulus; ++remainder) {
    const Symbol fraction = builder_.choice({ends[remainder], builder_.sequence({point_, rests[remainder]})});
    ends[remainder] = builder_.sequence({last_zeros, fraction});
  }
  rests = ends;
  for (uint32_t place = 0; place < kIntegerDigits; ++place) rests = prepend_digit(rests, ends);
  return builder_.choice({builder_.intersection(all_, with_sign(rests[0])), spellings(Decimal("0"))});
}

Symbol Numbers::intersect(Symbol left, Symbol right) const {
  if (left == all_) return right;
  return right == all_ ? left : builder_.intersection(left, right);
}

Symbol Numbers::subtract(Symbol left, Symbol right) const {
  return right == all_ ? builder_.nothing() : builder_.difference(left, right);
}

Symbol Numbers::short_decimals() const {
  const Symbol small = builder_.sequence({builder_.literal("0."), digits(1, kExactDigits - 1)});
  const Symbol nonzero = builder_.difference(small, spellings(Decimal("0")));
  std::vector<Symbol> options = {small, builder_.sequence({minus_, nonzero})};
  for (uint32_t more = 0; more + 1 < kExactDigits; ++more) {
    const Symbol fraction = digits(1, kExactDigits - 1 - more);
    options.push_back(with_sign(builder_.sequence({digit(1, 9), digits(more, more), point_, fraction})));
  }
  return builder_.choice(options);
}

Symbol Numbers::writable(Symbol set) {
  if (set == builder_.nothing()) return set;
  if (set == all_) {
    // With two digits in its exponent, a number is a finite double.
    const Symbol exponent = builder_.sequence(
        {builder_.characters({{'e', 'e'}, {'E', 'E'}}),
         builder_.optional(builder_.choice({minus_, builder_.literal("+")})), digits(1, 2)});
    const Symbol fraction = builder_.sequence({point_, digits(1, kFractionDigits)});
    return with_sign(builder_.sequence(
        {whole_part(kIntegerDigits), builder_.optional(fraction), builder_.optional(exponent)}));
  }
  const Symbol short_integers = builder_.choice(
      {digit(0, 0), with_sign(builder_.sequence({digit(1, 9), digits(0, kIntegerDigits - 1)}))});
  if (set == integers_) return short_integers;
  std::vector<Symbol> forms = long_constants_;
  forms.push_back(short_integers);
  if (!builder_.is_nothing(builder_.difference(set, integers_))) forms.push_back(short_decimals());
  return builder_.intersection(set, builder_.choice(forms));
}

}  // namespace sluice::schema
