// unpack_weights FORMAT COLUMNS: reads rows of that format, and writes their weights as floats. First come
// those that the format's description gives, and then those that each kernel set gets back from its panels.
#include <iostream>
#include <iterator>
#include <string>

#include "kernels/kernels.h"

int main(int count, char** arguments) {
  using namespace sluice;
  if (count != 3) return 2;
  const auto format = std::ranges::find(all_formats(), std::string_view(arguments[1]), &FormatInfo::name);
  if (format == all_formats().end()) return 2;
  const int columns = std::stoi(arguments[2]);
  const std::string bytes(std::istreambuf_iterator<char>(std::cin), {});
  const TensorView tensor{format->format, static_cast<int>(bytes.size() / format->row_bytes(columns)),
                          columns, reinterpret_cast<const std::byte*>(bytes.data())};

  std::vector<float> weights(columns);
  const auto write = [&] {
    std::cout.write(reinterpret_cast<char*>(weights.data()), columns * sizeof(float));
  };
  for (int row = 0; row < tensor.rows; ++row) {
    dequantize_row(tensor, row, weights.data());
    write();
  }
  for (const kernels::KernelSet* set : kernels::supported_kernels()) {
    const kernels::Matmul& matmul = set->matmul(tensor.format);
    const int blocks = columns / matmul.block_columns;
    for (int first = 0; first < tensor.rows; first += set->panel_rows) {
      const TensorView rows{tensor.format, std::min(set->panel_rows, tensor.rows - first), columns,
                            tensor.row(first)};
      std::vector<std::byte> panel(blocks * matmul.panel_block_bytes);
      matmul.pack(rows, panel.data());
      for (int row = 0; row < rows.rows; ++row) {
        matmul.unpack(panel.data(), blocks, row, weights.data());
        write();
      }
    }
  }
}
