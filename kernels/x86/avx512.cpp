// The vector layer for AVX-512 with VNNI. kernels/vector/isa.h says what each member means.

// GCC 12 warns about the undefined vectors in its own AVX-512 header.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include "kernels/vector/kernel_set.h"
#include "kernels/x86/bfloat_matmul.h"
#include "kernels/x86/kernel_sets.h"

namespace sluice::kernels {
namespace {

struct Avx512 {
  static constexpr int kLanes = 16;
  static constexpr int kPartialBits = 32;
  static constexpr bool kSignedCodes = false;

  using Floats = float __attribute__((vector_size(64)));
  using Ints = int32_t __attribute__((vector_size(64)));

  static Floats load(const Half* from) { return _mm512_cvtph_ps(_mm256_loadu_epi16(from)); }
  static Floats load(const BFloat* from) {
    return Floats(Ints(_mm512_cvtepu16_epi32(_mm256_loadu_epi16(from))) << 16);
  }

  static Ints load(const uint8_t* from) { return Ints(_mm512_cvtepu8_epi32(_mm_loadu_epi8(from))); }

  static void store(Floats values, Half* to) {
    _mm256_storeu_epi16(to, _mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
  }

  static void store(Ints values, int8_t* to) { _mm_storeu_epi8(to, _mm512_cvtsepi32_epi8(__m512i(values))); }

  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
  static Floats min(Floats a, Floats b) { return _mm512_min_ps(a, b); }
  static Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
  static Ints round(Floats values) { return Ints(_mm512_cvtps_epi32(values)); }

  static Ints lookup(const uint8_t* table, Ints indexes) {
    return Ints(_mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_epi8(table)), __m512i(indexes)));
  }

  static Ints gather(const uint32_t* words, const int32_t* indexes) {
    return Ints(_mm512_i32gather_epi32(_mm512_loadu_epi32(indexes), words, sizeof(*words)));
  }

  static int32_t partial(int front, int back) { return front + back; }

  static Ints dot(Ints codes, Ints inputs) { return dot(Ints{}, codes, inputs); }

  // In assembly because GCC 12 copies the accumulator to and fro around the intrinsic.
  static Ints dot(Ints partial, Ints codes, Ints inputs) {
    asm("vpdpbusd %2, %1, %0" : "+v"(partial) : "v"(codes), "v"(inputs));
    return partial;
  }

  static Ints multiplier(Ints values) { return values; }
  static Ints add_scaled(Ints total, Ints partial, Ints multiplier) { return total + partial * multiplier; }

  static Ints dot_pairs(Ints total, Ints a, Ints b) {
    return Ints(_mm512_dpwssd_epi32(__m512i(total), __m512i(a), __m512i(b)));
  }
};

}  // namespace

constexpr KernelSet kAvx512Kernels = vector_kernel_set<Avx512>("avx512");
constexpr Matmul kAvx512BFloatMatmul = BFloatMatmul<Avx512>::kTable;

}  // namespace sluice::kernels
