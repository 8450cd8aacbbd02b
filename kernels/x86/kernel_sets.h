// Each of these is compiled for its own instruction set: use one only if the CPU has that set.
#pragma once

#include "kernels/kernels.h"

namespace sluice::kernels {

extern const KernelSet kAvx2Kernels;
extern const KernelSet kAvx512Kernels;
extern const Matmul kAvx512BFloatMatmul;  // also needs AVX-512 BF16

}  // namespace sluice::kernels
