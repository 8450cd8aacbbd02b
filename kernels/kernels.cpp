#include "kernels/kernels.h"

#include <sys/auxv.h>

#include "kernels/arm/kernel_sets.h"
#include "kernels/reference.h"
#include "kernels/x86/kernel_sets.h"

namespace sluice::kernels {

#ifdef __x86_64__
namespace {

KernelSet avx512_with_bf16() {
  KernelSet set = kAvx512Kernels;
  set.name = "avx512-bf16";
  set.matmuls[format_index(Format::bf16)] = kAvx512BFloatMatmul;
  return set;
}

}  // namespace
#endif

std::vector<const KernelSet*> supported_kernels() {
  std::vector<const KernelSet*> sets;
#ifdef __x86_64__
  // Every CPU with AVX2 has F16C, which older compilers cannot ask about.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
  if (avx2 && avx512) sets.push_back(&kAvx512Kernels);
  // Never first, since it rounds activations, and gains speed for that only on AMD's CPUs.
  if (avx2 && avx512 && __builtin_cpu_supports("avx512bf16")) {
    static const KernelSet kWithBf16 = avx512_with_bf16();
    sets.push_back(&kWithBf16);
  }
  if (avx2) sets.push_back(&kAvx2Kernels);
#elif defined(__aarch64__)
  if ((getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0) sets.push_back(&kI8mmKernels);
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) sets.push_back(&kDotprodKernels);
#endif
  sets.push_back(&kReferenceKernels);
  return sets;
}

}  // namespace sluice::kernels
