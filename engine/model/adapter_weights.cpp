#include "engine/model/adapter_weights.h"

#include <algorithm>
#include <cstring>

#include "engine/error.h"
#include "engine/files/tensor_names.h"

namespace sluice {
namespace {

// A tensor that may have had to be rewritten.
class Rewritten {
 public:
  explicit Rewritten(const TensorView& tensor) : view_(tensor) {}

  const TensorView& view() const { return view_; }

  // A quantised matrix would have its inputs rounded, and a rank's few values cannot spare the precision.
  void dequantize() {
    if (format_info(view_.format).block_weights == 1) return;
    std::vector<float> weights(view_.columns);
    rewrite(Format::f32, [&](int row, std::byte* to) {
      dequantize_row(view_, row, weights.data());
      std::memcpy(to, weights.data(), weights.size() * sizeof(float));
    });
  }

  // Between the two orders of a head's rows: each rotated pair side by side, or half a head apart.
  void reorder_heads(int head_size, bool to_adjacent_pairs) {
    const int half = head_size / 2;
    rewrite(view_.format, [&](int row, std::byte* to) {
      const int i = row % head_size;
      const int source = to_adjacent_pairs ? i % 2 * half + i / 2 : i % half * 2 + i / half;
      std::memcpy(to, view_.row(row - i + source), view_.row_bytes());
    });
  }

 private:
  template <typename WriteRow>
  void rewrite(Format format, const WriteRow& write_row) {
    TensorView next{format, view_.rows, view_.columns};
    std::vector<std::byte> bytes(next.bytes());
    for (int row = 0; row < next.rows; ++row) write_row(row, &bytes[row * next.row_bytes()]);
    bytes_ = std::move(bytes);
    next.data = bytes_.data();
    view_ = next;
  }

  TensorView view_;
  std::vector<std::byte> bytes_;
};

void check_shapes(const Adapter& adapter, const AdapterPair& pair, const AdaptedMatrix& matrix) {
  if (pair.up.rows == matrix.outputs && pair.up.columns == pair.down.rows &&
      pair.down.columns == matrix.inputs)
    return;
  throw InputError("{} is for another model: it adds {} by {} times {} by {} to {}, which is {} by {}",
                   adapter.path.string(), pair.up.rows, pair.up.columns, pair.down.rows, pair.down.columns,
                   tensor_name(Naming::hugging_face, matrix.key), matrix.outputs, matrix.inputs);
}

}  // namespace

std::span<const LowRank> load_low_ranks(std::span<const Adapter> adapters, const AdaptedMatrix& matrix,
                                        const ModelConfig& config, Backend& backend, Weights& weights) {
  const auto load = [&](Rewritten& tensor) {
    tensor.dequantize();
    return weights.adapter_matrices.emplace_back(backend.make_matrix(tensor.view())).get();
  };
  const bool is_rotated = matrix.key.role == Role::query || matrix.key.role == Role::key;

  std::vector<LowRank> low_ranks;
  for (size_t i = 0; i < adapters.size(); ++i) {
    const auto found = adapters[i].pairs.find({matrix.key.role, matrix.key.layer});
    if (found == adapters[i].pairs.end()) continue;
    const AdapterPair& pair = found->second;
    check_shapes(adapters[i], pair, matrix);
    Rewritten down(pair.down);
    Rewritten up(pair.up);
    if (is_rotated && adapters[i].adjacent_pairs != config.rope.adjacent_pairs) {
      up.reorder_heads(config.head_size, config.rope.adjacent_pairs);
    }
    low_ranks.resize(i);
    low_ranks.push_back({.down = load(down), .up = load(up), .scale = pair.scale});
  }
  return weights.low_ranks.emplace_back(std::move(low_ranks));
}

}  // namespace sluice
