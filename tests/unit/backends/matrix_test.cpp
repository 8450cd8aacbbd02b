#include "backends/cpu/matrix.h"

#include "tests/unit/backends/random_tensors.h"
#include "tests/unit/support/catch.h"

namespace sluice::cpu {

TEST_CASE("a panel that is packed at each use has the bytes of one that is kept") {
  std::mt19937 random(1);
  ThreadPool pool(2);
  Arena arena;
  for (const kernels::KernelSet* kernels : kernels::supported_kernels()) {
    for (const FormatInfo& format : all_formats()) {
      CAPTURE(kernels->name, format.name);
      const int columns = format.block_weights == 1 ? 77 : 3 * format.block_weights;
      const testing::RandomTensor tensor(random, format.format, 75, columns);
      const CpuMatrix whole(tensor.view(), {}, *kernels, arena, pool);
      REQUIRE(whole.bytes() == CpuMatrix::bytes(tensor.view(), *kernels));

      const size_t panel_bytes = whole.bytes() / whole.panels();
      for (const size_t left : {size_t{1}, random() % whole.bytes(), whole.bytes() + 1}) {
        const CpuMatrix part(tensor.view(), {left}, *kernels, arena, pool);
        for (int panel = 0; panel < whole.panels(); ++panel)
          CHECK(std::memcmp(part.panel(panel), whole.panel(panel), panel_bytes) == 0);
      }
    }
  }
}

}  // namespace sluice::cpu
