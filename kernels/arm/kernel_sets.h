// Each of these is compiled for its own instruction set: use one only if the CPU has that set.
#pragma once

#include "kernels/kernels.h"

namespace sluice::kernels {

extern const KernelSet kDotprodKernels;
extern const KernelSet kI8mmKernels;

}  // namespace sluice::kernels
