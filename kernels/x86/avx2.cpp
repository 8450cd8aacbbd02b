// The vector layer for AVX2 with FMA and F16C. kernels/vector/isa.h says what each member means.
#include <immintrin.h>

#include "kernels/vector/kernel_set.h"
#include "kernels/x86/kernel_sets.h"

namespace sluice::kernels {
namespace {

struct Avx2 {
  static constexpr int kLanes = 8;
  static constexpr int kPartialBits = 16;
  static constexpr bool kSignedCodes = false;

  using Floats = float __attribute__((vector_size(32)));
  using Ints = int32_t __attribute__((vector_size(32)));

  static Floats load(const Half* from) { return _mm256_cvtph_ps(load_16_bytes(from)); }
  static Floats load(const BFloat* from) {
    return Floats(Ints(_mm256_cvtepu16_epi32(load_16_bytes(from))) << 16);
  }

  static Ints load(const uint8_t* from) { return Ints(_mm256_cvtepu8_epi32(_mm_loadu_si64(from))); }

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

  static Ints lookup(const uint8_t* table, Ints indexes) {
    return Ints(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load_16_bytes(table)), __m256i(indexes)));
  }

  // Broadcasts and blends: the gather instruction is slower on most CPUs that lack AVX-512.
  static Ints gather(const uint32_t* words, const int32_t* indexes) {
    const auto word = [&](int lane) { return _mm256_set1_epi32(static_cast<int>(words[indexes[lane]])); };
    const auto two = [&](int lane) { return _mm256_blend_epi32(word(lane), word(lane + 1), 0xAA); };
    const auto four = [&](int lane) { return _mm256_blend_epi32(two(lane), two(lane + 2), 0xCC); };
    return Ints(_mm256_blend_epi32(four(0), four(4), 0xF0));
  }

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

  static Ints multiplier(Ints values) {
    const auto halves = __v16hi(values);
    return Ints(
        __builtin_shufflevector(halves, halves, 0, 0, 2, 2, 4, 4, 6, 6, 8, 8, 10, 10, 12, 12, 14, 14));
  }

  static Ints add_scaled(Ints total, Ints partial, Ints multiplier) {
    return total + Ints(_mm256_madd_epi16(__m256i(partial), __m256i(multiplier)));
  }

  // In assembly, like `dot`.
  static Ints dot_pairs(Ints total, Ints a, Ints b) {
    asm volatile("vpaddd %1, %0, %0" : "+x"(total) : "x"(_mm256_madd_epi16(__m256i(a), __m256i(b))));
    return total;
  }

 private:
  static __m128i load_16_bytes(const void* from) {
    return _mm_loadu_si128(static_cast<const __m128i*>(from));
  }
};

}  // namespace

constexpr KernelSet kAvx2Kernels = vector_kernel_set<Avx2>("avx2");

}  // namespace sluice::kernels
