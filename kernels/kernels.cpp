#include "kernels/kernels.h"

#include "kernels/reference.h"
#include "kernels/x86/kernel_sets.h"

namespace sluice::kernels {

std::vector<const KernelSet*> supported_kernels() {
  std::vector<const KernelSet*> sets;
#ifdef __x86_64__
  // Every CPU with AVX2 has F16C, which older compilers cannot ask about.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
  if (avx2 && avx512) sets.push_back(&kAvx512Kernels);
  if (avx2) sets.push_back(&kAvx2Kernels);
#endif
  sets.push_back(&kReferenceKernels);
  return sets;
}

}  // namespace sluice::kernels
