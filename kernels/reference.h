// Plain scalar kernels that sum in double precision: the oracle for all the others.
#pragma once

#include "kernels/kernels.h"

namespace sluice::kernels {

extern const KernelSet kReferenceKernels;
extern const AttentionKernels kReferenceAttention;

}  // namespace sluice::kernels
