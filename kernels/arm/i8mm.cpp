// NEON with the int8 matrix extension, which also multiplies unsigned bytes by signed ones.
#include "kernels/arm/kernel_sets.h"
#include "kernels/arm/neon.h"
#include "kernels/vector/kernel_set.h"

namespace sluice::kernels {
namespace {

struct I8mm {
  static constexpr bool kSignedCodes = false;

  // In assembly, so that the quad is one lane, and the compiler keeps the order that suits the registers.
  static int32x4_t dot(int32x4_t partial, int32x4_t codes, int32_t quad) {
    asm volatile("usdot %0.4s, %1.16b, %2.4b[0]" : "+w"(partial) : "w"(codes), "w"(quad));
    return partial;
  }
};

}  // namespace

constexpr KernelSet kI8mmKernels = vector_kernel_set<Neon<I8mm>>("i8mm");

}  // namespace sluice::kernels
