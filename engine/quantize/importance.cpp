#include "engine/quantize/importance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sluice {
namespace {

// It is only a guess, so no column is given up, and none outweighs all the others of its group.
constexpr float kLeast = 0.25F;
constexpr float kMost = 32;

// The mean square of each of a matrix's outputs, if what its norm takes in is white noise.
std::vector<float> output_powers(const Checkpoint& checkpoint, TensorKey key, Role norm_role,
                                 cpu::ThreadPool& pool) {
  const TensorView matrix = checkpoint.find(key).value_or(TensorView());
  std::vector<float> gains(matrix.columns, 1);
  if (const auto norm = checkpoint.find({norm_role, key.layer}); norm && norm->columns == matrix.columns)
    dequantize_row(*norm, 0, gains.data());

  std::vector<float> powers(matrix.rows);
  std::vector rows(pool.size(), gains);
  pool.for_each(matrix.rows, [&](int row, int thread) {
    dequantize_row(matrix, row, rows[thread].data());
    powers[row] =
        std::transform_reduce(gains.begin(), gains.end(), rows[thread].begin(), 0.0F, std::plus(),
                              [](float gain, float weight) { return gain * weight * (gain * weight); });
  });
  checkpoint.release({matrix.data, matrix.bytes()});
  return powers;
}

std::vector<float> hidden_powers(const Checkpoint& checkpoint, int layer, cpu::ThreadPool& pool) {
  std::vector<float> powers = output_powers(checkpoint, {Role::mlp_up, layer}, Role::mlp_norm, pool);
  const std::vector<float> gates = output_powers(checkpoint, {Role::mlp_gate, layer}, Role::mlp_norm, pool);
  if (gates.size() == powers.size()) std::ranges::transform(powers, gates, powers.begin(), std::multiplies());
  return powers;
}

// Each query head's result is a mix of the values of the head that it shares.
std::vector<float> attended_powers(const Checkpoint& checkpoint, int layer, cpu::ThreadPool& pool) {
  const ModelConfig& config = checkpoint.config();
  const std::vector<float> values =
      output_powers(checkpoint, {Role::value, layer}, Role::attention_norm, pool);
  std::vector<float> powers;
  if (std::ssize(values) != config.kv_heads * config.head_size) return powers;
  for (int head = 0; head < config.heads; ++head) {
    const auto first = values.begin() + head / (config.heads / config.kv_heads) * config.head_size;
    powers.insert(powers.end(), first, first + config.head_size);
  }
  return powers;
}

}  // namespace

std::vector<float> column_importance(const Checkpoint& checkpoint, TensorKey key, cpu::ThreadPool& pool) {
  std::vector<float> powers;
  if (key.role == Role::mlp_down) powers = hidden_powers(checkpoint, key.layer, pool);
  if (key.role == Role::attention_output) powers = attended_powers(checkpoint, key.layer, pool);

  std::vector<float> importance(checkpoint.find(key)->columns, 1);
  const float mean =
      std::accumulate(powers.begin(), powers.end(), 0.0F) / static_cast<float>(importance.size());
  if (powers.size() != importance.size() || !std::isnormal(mean)) return importance;
  for (size_t i = 0; i < powers.size(); ++i) importance[i] = std::min(kLeast + powers[i] / mean, kMost);
  return importance;
}

}  // namespace sluice
