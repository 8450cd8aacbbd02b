// A model's shape and constants, the same whichever kind of file they came from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sluice {

struct RopeConfig {
  // Radians per position for each rotated pair of a head, with any scaling applied.
  std::vector<float> frequencies;
  // Pair i is elements (2i, 2i + 1), as in GGUF's `llama`; otherwise (i, i + frequencies.size()).
  bool adjacent_pairs = false;
};

// How the states of a text's tokens become one vector, or with `rank` a score. The values are GGUF's.
enum class Pooling : uint8_t { none, mean, cls, last, rank };

struct ModelConfig {
  std::string architecture;  // as GGUF names it: "llama", "qwen2", "qwen3"
  int vocabulary_size = 0;
  int trained_context = 0;  // tokens
  int layers = 0;
  int width = 0;  // of the residual stream
  int mlp_width = 0;
  int heads = 0;
  int kv_heads = 0;  // divides `heads`
  int head_size = 0;
  float norm_epsilon = 0;
  RopeConfig rope;
  std::vector<int> windows;  // by layer: how many positions a token sees, itself included; 0 for all

  int segments = 0;                // how many kinds of segment an encoder tells apart
  std::optional<Pooling> pooling;  // set if the model was made to embed or to rank
  int truncated_length = 0;        // tokens at which its makers cut a text short; 0 if they do not say
  bool generates = true;           // it has an output head

  // Every token sees every other, and nothing is generated.
  bool is_encoder() const { return architecture == "bert"; }
};

// What a tensor is for. Each kind of file maps its own names to these.
enum class Role : uint8_t {
  embedding,
  output_norm,
  output,  // absent when tied to the embedding
  position_embedding,
  segment_embedding,
  embedding_norm,
  pooler,  // before the classifier, if there is one
  classifier,
  // One of each of the rest per layer.
  attention_norm,
  query,
  key,
  value,
  attention_output,
  query_norm,
  key_norm,
  mlp_norm,
  mlp_gate,
  mlp_up,
  mlp_down,
  attention_output_norm,  // these two follow their blocks, in an encoder
  mlp_output_norm,
};

// `scale` is one number that multiplies a whole matrix, as in NVFP4 files. `input_scale` goes with it,
// and serves only hardware that rounds activations to four bits.
enum class Part : uint8_t { weight, bias, scale, input_scale };

struct TensorKey {
  Role role = Role::embedding;
  int layer = 0;  // ignored for a role that no layer has
  Part part = Part::weight;
};

}  // namespace sluice
