#include <unistd.h>

#include <cmath>
#include <cstring>
#include <fstream>

#include "engine/files/checkpoint.h"
#include "tests/unit/files/fixtures.h"
#include "tests/unit/support/catch.h"

namespace sluice::testing {
namespace {

using Values = std::map<std::string, std::string>;

std::unique_ptr<Checkpoint> open(const GgufParts& parts) {
  return open_checkpoint(Scratch().write("model.gguf", parts.bytes()));
}

std::unique_ptr<Checkpoint> open_with(const Values& values) {
  GgufParts parts = small_gguf();
  for (const auto& [key, value] : values) parts.values[key] = value;
  return open(parts);
}

std::unique_ptr<Checkpoint> open_with_tensor(const std::string& name, uint64_t size, float value = 1) {
  GgufParts parts = small_gguf();
  parts.add(name, {size}, value);
  return open(parts);
}

float first_weight(const std::optional<TensorView>& tensor) {
  float weight = NAN;
  if (tensor) std::memcpy(&weight, tensor->data, sizeof(weight));
  return weight;
}

TEST_CASE("a GGUF checkpoint gives its config, with llama.cpp's defaults") {
  const auto checkpoint = open_with({});
  const ModelConfig& config = checkpoint->config();
  CHECK(config.architecture == "llama");
  CHECK(std::vector{config.vocabulary_size, config.trained_context, config.layers, config.width,
                    config.mlp_width, config.heads, config.kv_heads,
                    config.head_size} == std::vector{5, 64, 2, 8, 12, 2, 2, 4});
  CHECK(config.norm_epsilon == 0.25F);
  CHECK(config.rope.frequencies == std::vector{1.0F, 0.01F});
  CHECK(config.rope.adjacent_pairs);
  CHECK(config.windows == std::vector{0, 0});
  CHECK_FALSE(open(small_gguf("qwen2"))->config().rope.adjacent_pairs);
}

TEST_CASE("a GGUF checkpoint gives its tensors by role") {
  const auto checkpoint = open_with({});
  CHECK(first_weight(checkpoint->find({Role::embedding, 7})) == 2);
  CHECK(first_weight(checkpoint->find({Role::attention_norm, 1})) == 3);
  CHECK_FALSE(checkpoint->find({Role::output}));
  CHECK(checkpoint->name_of({Role::key, 1, Part::bias}) == "blk.1.attn_k.bias");
  CHECK(checkpoint->description().parameters == 48);
  CHECK(checkpoint->description().bytes == 192);
}

TEST_CASE("GGUF's RoPE scaling and windows reach the config") {
  const auto first_frequency = [](const auto& checkpoint) {
    return checkpoint->config().rope.frequencies[0];
  };
  CHECK(first_frequency(open_with({{"llama.rope.scaling.factor", f32(4)}})) == 0.25F);
  CHECK(first_frequency(open_with({{"llama.rope.scale_linear", f32(2)}})) == 0.5F);
  CHECK(first_frequency(open_with(
            {{"llama.rope.scaling.factor", f32(4)}, {"llama.rope.scaling.type", text("none")}})) == 1);
  CHECK(first_frequency(open_with_tensor("rope_freqs.weight", 2, 8)) == 0.125F);
  CHECK(open_with({{"llama.attention.sliding_window", u32(9)}})->config().windows == std::vector{9, 9});
}

TEST_CASE("GGUF settings that are unimplemented or impossible are refused by name") {
  const auto check = [](const std::string& key, const std::string& value, std::string_view cause) {
    check_refused([&] { open_with({{key, value}}); }, cause);
  };
  check("general.architecture", text("gemma3"), "architecture \"gemma3\"");
  check("general.type", text("adapter"), "\"adapter\", not a model");
  check("llama.expert_count", u32(8), "llama.expert_count is 8");
  check("llama.attention.causal", boolean(false), "llama.attention.causal");
  check("llama.rope.scaling.type", text("yarn"), "RoPE scaling \"yarn\"");
  check("llama.rope.scaling.attn_factor", f32(2), "attn_factor");
  check("llama.rope.dimension_count", u32(2), "dimension_count is 2");
  check("llama.attention.value_length", u32(8), "value_length is 8");
  check("llama.attention.head_count", u32(0), "head_count must be from 1");
  check("llama.attention.head_count_kv", u32(3), "cannot share 3 key heads");
  check("llama.attention.key_length", u32(5), "even head size");
  check("llama.attention.sliding_window_pattern", array(7, 1, "\1"), "1 entries for 2 layers");
  check("llama.block_count", u32(1 << 30), "block_count must be from 1");
  check("llama.block_count", u32(1000), "1000 layers, but tensor blk.999.attn_norm.weight is missing");
  check("llama.rope.freq_base", f32(NAN), "freq_base must be positive");
  check("llama.feed_forward_length", array(4, 0, ""), "feed_forward_length\": expected an integer");
}

TEST_CASE("a tensor with no role is refused") {
  const std::string name =
      GENERATE("blk.2.attn_norm.weight", "blk.0.ffn_gate_inp.weight", "blk.01.attn_norm.weight");
  check_refused([&] { open_with_tensor(name, 8); }, name + "\" has no use");
}

TEST_CASE("RoPE's divisors must be one positive number for each pair") {
  check_refused([] { open_with_tensor("rope_freqs.weight", 3); }, "must be 2 values");
  check_refused([] { open_with_tensor("rope_freqs.weight", 2, 0); }, "must be positive");
}

TEST_CASE("a GGUF checkpoint gives its templates and sampling defaults") {
  const auto checkpoint = open_with({{"tokenizer.chat_template", text("plain")},
                                     {"tokenizer.chat_template.tool_use", text("tools")},
                                     {"general.sampling.temp", f32(0.5F)},
                                     {"general.sampling.top_k", u32(20)},
                                     {"general.sampling.min_p", f32(0.25F)},
                                     {"general.sampling.penalty_repeat", f32(1.5F)},
                                     {"general.sampling.penalty_last_n", raw(5) + raw(-1)}});
  CHECK(checkpoint->chat_templates().standard == "plain");
  CHECK(checkpoint->chat_templates().tool_use == "tools");
  const SamplingDefaults defaults = checkpoint->sampling_defaults();
  CHECK(defaults.temperature == 0.5F);
  CHECK(defaults.top_k == 20);
  CHECK(defaults.min_p == 0.25F);
  CHECK(defaults.repeat_penalty == 1.5F);
  CHECK(defaults.repeat_last_n == -1);
  CHECK_FALSE(defaults.top_p);
  check_refused([] { open_with({{"general.sampling.top_p", f32(NAN)}})->sampling_defaults(); }, "top-p");
}

TEST_CASE("a split GGUF model opens from its first file, and only when whole") {
  GgufParts first = small_gguf();
  GgufParts second;
  first.values.insert({{"split.count", u32(2)}, {"split.no", u32(0)}});
  second.values = {{"split.count", u32(2)}, {"split.no", u32(1)}};
  second.add("output.weight", {8, 5}, 7);

  const Scratch scratch;
  const auto first_path = scratch.write("m-00001-of-00002.gguf", first.bytes());
  check_refused([&] { open_checkpoint(first_path); }, "m-00002-of-00002.gguf is missing");
  const auto second_path = scratch.write("m-00002-of-00002.gguf", second.bytes());
  check_refused([&] { open_checkpoint(second_path); }, "name the first");
  CHECK(first_weight(open_checkpoint(first_path)->find({Role::output})) == 7);
}

TEST_CASE("a released tensor leaves resident memory and can be read again") {
  const auto resident_pages = [] {
    long pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages;
  };
  GgufParts parts = small_gguf();
  parts.add("output.weight", {1024, 2048}, 5);
  const auto checkpoint = open(parts);
  const TensorView tensor = checkpoint->find({Role::output}).value_or(TensorView{});
  const std::vector<std::byte> copy(tensor.data, tensor.data + tensor.bytes());

  const long before = resident_pages();
  checkpoint->release({tensor.data, tensor.bytes()});
  CHECK(before - resident_pages() > static_cast<long>(tensor.bytes() / 2) / sysconf(_SC_PAGESIZE));
  checkpoint->release(copy);  // not the checkpoint's memory, so left alone
  CHECK(std::memcmp(tensor.data, copy.data(), copy.size()) == 0);
}

TEST_CASE("a mutated GGUF file is either refused or safe to read") {
  GgufParts parts = small_gguf();
  parts.values.insert({{"general.alignment", u32(32)},
                       {"tokenizer.chat_template", text("plain")},
                       {"general.tags", array(8, 2, counted("a") + counted("b"))}});
  parts.add("rope_freqs.weight", {2});
  const std::string whole = parts.bytes();
  const Scratch scratch;
  int opened = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    CAPTURE(seed);
    const std::string bytes = mutate(whole, whole.size() - parts.data.size(), seed);
    refusal([&] {
      const auto checkpoint = open_checkpoint(scratch.write("model.gguf", bytes));
      check_tensors_within(*checkpoint, bytes);
      checkpoint->chat_templates();
      ++opened;
    });
  }
  CHECK(opened > 30);
  CHECK(opened < 1500);
}

}  // namespace
}  // namespace sluice::testing
