// The vector layer for AVX2 with FMA and F16C. kernels/vector/isa.h says what each member means.
#include <immintrin.h>

#include "kernels/vector/kernel_set.h"
#include "kernels/x86/kernel_sets.h"

namespace sluice::kernels {
namespace {

struct Avx2 {
  static constexpr int kLanes = 8;
  static constexpr int kPartialBits = 16;

  using Floats = float __attribute__((vector_size(32)));
  using Ints = int32_t __attribute__((vector_size(32)));

  static Floats load(const Half* from) { return _mm256_cvtph_ps(load_16_bytes(from)); }
  static Floats load(const BFloat* from) {
    return Floats(Ints(_mm256_cvtepu16_epi32(load_16_bytes(from))) << 16);
  }

  static void store(Floats values, Half* to) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
  }

  static void store(Ints values, int8_t* to) {
    const __m128i words = _mm_packs_epi32(_mm256_castsi256_si128(__m256i(values)),
                                          _mm256_extracti128_si256(__m256i(values), 1));
    _mm_storeu_si64(to, _mm_packs_epi16(words, words));
  }

  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
  static Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
  static Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
  static Ints round(Floats values) { return Ints(_mm256_cvtps_epi32(values)); }

  // A partial sum is two 16-bit halves: one for a quad's first two bytes, one for its last two.
  static int32_t partial(int front, int back) { return (front & 0xFFFF) | back << 16; }

  static Ints dot(Ints codes, Ints inputs) {
    return Ints(_mm256_maddubs_epi16(__m256i(codes), __m256i(inputs)));
  }

  // In assembly, or the compiler makes a tree of a chain of these and runs out of registers.
  static Ints dot(Ints partial, Ints codes, Ints inputs) {
    asm volatile("vpaddw %1, %0, %0" : "+x"(partial) : "x"(dot(codes, inputs)));
    return partial;
  }

  static Ints multiplier(Ints quads, int byte) {
    // Both halves of a lane take the byte as their upper one, and shift it down with its sign.
    const Ints picks = Ints{0, 4, 8, 12, 0, 4, 8, 12} + byte;
    return Ints(_mm256_srai_epi16(_mm256_shuffle_epi8(__m256i(quads), __m256i(picks * 0x01010101)), 8));
  }

  static Ints multiplier(int value) { return Ints(_mm256_set1_epi16(static_cast<int16_t>(value))); }
  static Ints add_scaled(Ints total, Ints partial, Ints multiplier) {
    return dot_pairs(total, partial, multiplier);
  }

  static Ints dot_pairs(Ints total, Ints a, Ints b) {
    return total + Ints(_mm256_madd_epi16(__m256i(a), __m256i(b)));
  }

 private:
  static __m128i load_16_bytes(const void* from) {
    return _mm_loadu_si128(static_cast<const __m128i*>(from));
  }
};

}  // namespace

constexpr KernelSet kAvx2Kernels = vector_kernel_set<Avx2>("avx2");

}  // namespace sluice::kernels
