#include "kernels/half.h"

#include <cmath>

#include "tests/unit/support/catch.h"

namespace sluice {

TEST_CASE("every half has the value that IEEE 754 gives it, and floats round to the nearest even one") {
  const auto value = [](int bits) {
    return bits < 0x400 ? std::ldexp(1.0F * bits, -24)
                        : std::ldexp(1.0F * (0x400 + bits % 0x400), bits / 0x400 - 25);
  };
  int wrong = 0;
  for (int bits = 0; bits < 0x7C00; ++bits) {
    const float middle = (value(bits) + value(bits + 1)) / 2;
    wrong += Half{static_cast<uint16_t>(bits)} != value(bits);
    wrong += Half{static_cast<uint16_t>(bits | 0x8000)} != -value(bits);
    wrong += Half::from(-value(bits)).bits != (bits | 0x8000);
    wrong += Half::from(std::nextafter(middle, 0.0F)).bits != bits;
    wrong += Half::from(middle).bits != bits + bits % 2;
    wrong += Half::from(std::nextafter(middle, INFINITY)).bits != bits + 1;
  }
  CHECK(wrong == 0);
  CHECK(Half{0x7C00} == INFINITY);
  CHECK(std::isnan(static_cast<float>(Half{0x7E00})));
}

}  // namespace sluice
