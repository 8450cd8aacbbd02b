#include "engine/files/tensor_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace sluice {
namespace {

struct RoleNames {
  Role role;
  std::string_view gguf;          // "{}" stands for the layer
  std::string_view hugging_face;  // likewise
  std::string_view bert = {};     // in a Hugging Face folder, where it differs
};

constexpr auto kRoles = std::to_array<RoleNames>({
    {Role::embedding, "token_embd", "model.embed_tokens", "embeddings.word_embeddings"},
    {Role::output_norm, "output_norm", "model.norm"},
    {Role::output, "output", "lm_head"},
    {Role::attention_norm, "blk.{}.attn_norm", "model.layers.{}.input_layernorm"},
    {Role::query, "blk.{}.attn_q", "model.layers.{}.self_attn.q_proj",
     "encoder.layer.{}.attention.self.query"},
    {Role::key, "blk.{}.attn_k", "model.layers.{}.self_attn.k_proj", "encoder.layer.{}.attention.self.key"},
    {Role::value, "blk.{}.attn_v", "model.layers.{}.self_attn.v_proj",
     "encoder.layer.{}.attention.self.value"},
    {Role::attention_output, "blk.{}.attn_output", "model.layers.{}.self_attn.o_proj",
     "encoder.layer.{}.attention.output.dense"},
    {Role::query_norm, "blk.{}.attn_q_norm", "model.layers.{}.self_attn.q_norm"},
    {Role::key_norm, "blk.{}.attn_k_norm", "model.layers.{}.self_attn.k_norm"},
    {Role::mlp_norm, "blk.{}.ffn_norm", "model.layers.{}.post_attention_layernorm"},
    {Role::mlp_gate, "blk.{}.ffn_gate", "model.layers.{}.mlp.gate_proj"},
    {Role::mlp_up, "blk.{}.ffn_up", "model.layers.{}.mlp.up_proj", "encoder.layer.{}.intermediate.dense"},
    {Role::mlp_down, "blk.{}.ffn_down", "model.layers.{}.mlp.down_proj", "encoder.layer.{}.output.dense"},
    {Role::position_embedding, "position_embd", "embeddings.position_embeddings"},
    {Role::segment_embedding, "token_types", "embeddings.token_type_embeddings"},
    {Role::embedding_norm, "token_embd_norm", "embeddings.LayerNorm"},
    {Role::attention_output_norm, "blk.{}.attn_output_norm", "encoder.layer.{}.attention.output.LayerNorm"},
    {Role::mlp_output_norm, "blk.{}.layer_output_norm", "encoder.layer.{}.output.LayerNorm"},
    {Role::pooler, "cls", "pooler.dense"},
    {Role::classifier, "cls.output", "classifier"},
});

// By Part.
constexpr auto kEndings = std::to_array({".weight", ".bias", ".scale", ".input_scale"});

}  // namespace

std::string tensor_name(Naming naming, TensorKey key) {
  const RoleNames& names = *std::ranges::find(kRoles, key.role, &RoleNames::role);
  std::string_view pattern = naming == Naming::gguf ? names.gguf : names.hugging_face;
  if (naming == Naming::hugging_face_bert && !names.bert.empty()) pattern = names.bert;
  return fmt::format(fmt::runtime(pattern), key.layer) + kEndings.at(static_cast<size_t>(key.part));
}

std::vector<TensorKey> tensor_keys(int layers) {
  std::vector<TensorKey> keys;
  for (const RoleNames& names : kRoles) {
    const int copies = names.gguf.starts_with("blk.") ? layers : 1;
    for (int layer = 0; layer < copies; ++layer) {
      for (size_t part = 0; part < kEndings.size(); ++part)
        keys.push_back({names.role, layer, static_cast<Part>(part)});
    }
  }
  return keys;
}

}  // namespace sluice
