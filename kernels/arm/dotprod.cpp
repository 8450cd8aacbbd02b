// NEON with the dot-product extension, which multiplies signed bytes by signed ones.
#include "kernels/arm/kernel_sets.h"
#include "kernels/arm/neon.h"
#include "kernels/vector/kernel_set.h"

namespace sluice::kernels {
namespace {

struct Dotprod {
  static constexpr bool kSignedCodes = true;

  // In assembly, so that the quad is one lane, and the compiler keeps the order that suits the registers.
  static int32x4_t dot(int32x4_t partial, int32x4_t codes, int32_t quad) {
    asm volatile("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(partial) : "w"(codes), "w"(quad));
    return partial;
  }
};

}  // namespace

constexpr KernelSet kDotprodKernels = vector_kernel_set<Neon<Dotprod>>("dotprod");

}  // namespace sluice::kernels
