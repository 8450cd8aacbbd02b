// The whole table of kernels for any instruction set that supplies a vector layer.
#pragma once

#include "kernels/kernels.h"
#include "kernels/vector/attention.h"
#include "kernels/vector/elementwise.h"
#include "kernels/vector/float_matmul.h"
#include "kernels/vector/integer_matmul.h"
#include "kernels/vector/probes.h"

namespace sluice::kernels {

template <Isa V>
constexpr KernelSet vector_kernel_set(std::string_view name) {
  return {
      .name = name,
      .panel_rows = kPanelRows<V>,
      .matmuls = for_each_format([]<Format kFormat, typename Stored>(FormatType<kFormat, Stored>) {
        if constexpr (Quantized<Stored>) {
          return IntegerMatmul<V, Stored>::kTable;
        } else {
          return FloatMatmul<V, Stored>::kTable;
        }
      }),
      .write_strip = write_strip<V>,
      .rms_norm = rms_norm<V>,
      .layer_norm = layer_norm<V>,
      .gelu = gelu<V>,
      .gate_silu = gate_silu<V>,
      .attention = &Attention<V>::kTable,
      .probes = &VectorProbes<V>::kTable,
  };
}

}  // namespace sluice::kernels
