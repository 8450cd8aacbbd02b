// The vector layer for AArch64's NEON, less its byte dot product. kernels/vector/isa.h says what each
// member means.
#pragma once

#include <arm_neon.h>

#include "kernels/vector/isa.h"

namespace sluice::kernels {

// `Extension` is private to the file compiled for it. It has `kSignedCodes`, and `dot(partial, codes, quad)`.
template <typename Extension>
struct Neon {
  static constexpr int kLanes = 4;
  static constexpr int kPartialBits = 32;
  static constexpr bool kSignedCodes = Extension::kSignedCodes;

  using Floats = float __attribute__((vector_size(16)));
  using Ints = int32_t __attribute__((vector_size(16)));

  static Floats load(const Half* from) { return vcvt_f32_f16(read<float16x4_t>(from)); }
  static Floats load(const BFloat* from) { return Floats(vshll_n_u16(read<uint16x4_t>(from), 16)); }

  static Ints load(const uint8_t* from) {
    return Ints(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(read<uint32_t>(from))))));
  }

  static void store(Floats values, Half* to) {
    const float16x4_t halves = vcvt_f16_f32(values);
    std::memcpy(static_cast<void*>(to), &halves, sizeof(halves));
  }

  static void store(Ints values, int8_t* to) {
    const int16x4_t words = vqmovn_s32(values);
    const int8x8_t bytes = vqmovn_s16(vcombine_s16(words, words));
    std::memcpy(to, &bytes, kLanes);
  }

  static Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
  // NEON's own minimum and maximum treat both operands' NaNs alike.
  static Floats min(Floats a, Floats b) { return a < b ? a : b; }
  static Floats max(Floats a, Floats b) { return a > b ? a : b; }
  static Ints round(Floats values) { return vcvtnq_s32_f32(values); }

  static Ints lookup(const uint8_t* table, Ints indexes) {
    return Ints(vqtbl1q_u8(vld1q_u8(table), uint8x16_t(indexes)));
  }

  static Ints gather(const uint32_t* words, const int32_t* indexes) {
    return Ints(uint32x4_t{words[indexes[0]], words[indexes[1]], words[indexes[2]], words[indexes[3]]});
  }

  static int32_t partial(int front, int back) { return front + back; }

  static Ints dot(Ints codes, Ints inputs) { return dot(Ints{}, codes, inputs); }

  // The instructions can take their inputs from one lane, which saves spreading the quad to the others.
  static Ints dot(Ints partial, Ints codes, Ints inputs) { return Extension::dot(partial, codes, inputs[0]); }

  static Ints multiplier(Ints values) { return values; }
  static Ints add_scaled(Ints total, Ints partial, Ints multiplier) { return total + partial * multiplier; }

  static Ints dot_pairs(Ints total, Ints a, Ints b) {
    const auto lows = [](Ints pairs) { return vmovn_s32(pairs); };
    const auto highs = [](Ints pairs) { return vshrn_n_s32(pairs, 16); };
    return vmlal_s16(vmlal_s16(total, lows(a), lows(b)), highs(a), highs(b));
  }

 private:
  template <typename Value>
  static Value read(const void* from) {
    Value value;
    std::memcpy(&value, from, sizeof(value));
    return value;
  }
};

}  // namespace sluice::kernels
