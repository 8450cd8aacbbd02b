#include <nlohmann/json.hpp>

#include "engine/files/checkpoint.h"
#include "engine/files/folder_config.h"
#include "engine/files/json_file.h"
#include "engine/files/text_file.h"
#include "tests/unit/files/fixtures.h"
#include "tests/unit/support/catch.h"

namespace sluice::testing {
namespace {

// Later keys replace earlier ones.
std::string config_text(const std::string& more = R"("use_cache": true)") {
  return R"({"model_type": "llama", "vocab_size": 2, "num_hidden_layers": 3, "hidden_size": 12,
             "intermediate_size": 20, "num_attention_heads": 2, "tie_word_embeddings": true, )" +
         more + "}";
}

ModelConfig config_with(const std::string& more) {
  return read_folder_config(parse_json_object(config_text(more)));
}

constexpr std::string_view kNorm =
    R"("model.layers.2.input_layernorm.weight": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]})";
constexpr std::string_view kEmbedding =
    R"("model.embed_tokens.weight": {"dtype": "BF16", "shape": [2, 3], "data_offsets": [8, 20]})";

std::string safetensors(std::string_view entry, std::string_view another = R"("__metadata__": {})") {
  return counted("{" + std::string(entry) + ", " + std::string(another) + "}") + "abcdefghijklmnopqrst";
}

struct Folder : Scratch {
  Folder() {
    write("config.json", config_text());
    write("model.safetensors", safetensors(kNorm, kEmbedding));
  }

  std::unique_ptr<Checkpoint> open() const { return open_checkpoint(path()); }

  std::string embedding_bytes() const {
    const auto checkpoint = open();
    const TensorView tensor = checkpoint->find({Role::embedding}).value_or(TensorView{});
    return {reinterpret_cast<const char*>(tensor.data), tensor.bytes()};
  }

  void check_open_refused(std::string_view cause) const {
    check_refused([&] { open(); }, cause);
  }
};

TEST_CASE("config.json has transformers' defaults") {
  const ModelConfig config = config_with(R"("num_key_value_heads": null, "head_dim": null)");
  CHECK(config.kv_heads == 2);
  CHECK(config.head_size == 6);
  CHECK(config.norm_epsilon == 1e-6F);
  CHECK_FALSE(config.rope.adjacent_pairs);
  CHECK(config_with(R"("model_type": "qwen3")").head_size == 128);
  CHECK(config_with(R"("model_type": "mistral")").architecture == "llama");
}

TEST_CASE("every spelling of RoPE's settings means the same") {
  const std::string spelling = GENERATE(
      R"("rope_theta": 64, "rope_scaling": {"type": "linear", "factor": 2.0})",
      R"("rope_theta": 64.0, "rope_scaling": {"rope_type": "linear", "factor": 2})",
      R"("rope_scaling": null, "rope_parameters": {"rope_type": "linear", "rope_theta": 64, "factor": 2})",
      R"("rope_theta": 9, "rope_parameters": {"rope_type": "linear", "rope_theta": 64, "factor": 2})");
  CHECK(config_with(spelling).rope.frequencies == std::vector{0.5F, 0.125F, 0.03125F});
}

TEST_CASE("each model type has its own rule for sliding windows") {
  const auto windows = [](const std::string& more) { return config_with(more).windows; };
  const std::string qwen = R"("model_type": "qwen2", "sliding_window": 7, "max_window_layers": 1)";
  const std::string used = R"(, "use_sliding_window": true)";
  CHECK(windows(R"("sliding_window": 7, "max_window_layers": 0)") == std::vector{0, 0, 0});
  CHECK(windows(R"("model_type": "mistral")") == std::vector{4096, 4096, 4096});
  CHECK(windows(R"("model_type": "mistral", "sliding_window": null)") == std::vector{0, 0, 0});
  CHECK(windows(qwen) == std::vector{0, 0, 0});
  CHECK(windows(qwen + used) == std::vector{0, 7, 7});
  CHECK(windows(qwen + used +
                R"(, "layer_types": ["sliding_attention", "full_attention", "full_attention"])") ==
        std::vector{7, 0, 0});
}

TEST_CASE("settings in config.json that are unimplemented or impossible are refused by name") {
  const auto check = [](const std::string& more, std::string_view cause) {
    check_refused([&] { config_with(more); }, cause);
  };
  check(R"("model_type": "mixtral")", "model_type \"mixtral\"");
  check(R"("model_type": null)", "model_type is missing");
  check(R"("hidden_act": "gelu")", "hidden_act \"gelu\"");
  check(R"("is_causal": false)", "is_causal");
  check(R"("quantization_config": {"quant_method": "awq"})", "quantization_config");
  check(R"("rope_scaling": {"type": "yarn", "factor": 4})", "RoPE scaling \"yarn\"");
  check(R"("rope_parameters": {"rope_type": "dynamic"})", "RoPE scaling \"dynamic\"");
  check(R"("rope_parameters": {"full_attention": {"rope_theta": 5}})", "each type of layer");
  check(R"("rope_scaling": "linear")", "rope_scaling must be an object");
  check(R"("rope_scaling": {"rope_type": "llama3", "factor": 8})", "low_freq_factor is missing");
  check(R"("partial_rotary_factor": 0.5)", "partial_rotary_factor");
  check(R"("layer_types": ["full_attention"])", "each of the 3 layers");
  check(R"("num_hidden_layers": 1, "layer_types": ["linear_attention"])", "\"linear_attention\"");
  check(R"("num_hidden_layers": 1, "layer_types": ["sliding_attention"])", "no sliding_window");
  check(R"("hidden_size": "12")", "hidden_size must be a 32-bit integer, not string");
  check(R"("hidden_size": 4294967308)", "not 4294967308");
  check(R"("hidden_size": 12.5)", "not 12.5");
  check(R"("num_attention_heads": 0)", "num_attention_heads must be from 1");
  check(R"("num_key_value_heads": 5)", "cannot share 5 key heads");
  check(R"("rms_norm_eps": -1)", "rms_norm_eps must be positive");
}

TEST_CASE("a folder's weights are one file or the shards of an index") {
  const Folder folder;
  CHECK(folder.embedding_bytes() == "ijklmnopqrst");
  CHECK(folder.open()->description().main_format == Format::bf16);

  std::filesystem::remove(folder.path() / "model.safetensors");
  folder.check_open_refused("neither model.safetensors nor");
  folder.write("model.safetensors.index.json",
               R"({"weight_map": {"x": "a.safetensors", "y": "b.safetensors"}})");
  folder.write("a.safetensors", safetensors(kNorm));
  folder.check_open_refused("b.safetensors: No such file");
  folder.write("b.safetensors", safetensors(kNorm));
  folder.check_open_refused("appears twice");
  folder.write("b.safetensors", safetensors(kEmbedding));
  CHECK(folder.embedding_bytes() == "ijklmnopqrst");
  folder.write("model.safetensors.index.json", R"({"weight_map": {"x": "../a.safetensors"}})");
  folder.check_open_refused("must be in a file of this folder");
}

TEST_CASE("tied weights may be saved under either name, and untied ones need both") {
  const Folder folder;
  folder.write("config.json", config_text(R"("tie_word_embeddings": false)"));
  folder.check_open_refused("lm_head.weight is missing");
  folder.write("config.json", config_text());
  folder.write(
      "model.safetensors",
      safetensors(kNorm, R"("lm_head.weight": {"dtype": "F16", "shape": [2], "data_offsets": [8, 12]})"));
  CHECK(folder.embedding_bytes() == "ijkl");
}

TEST_CASE("tied weights that are saved twice are loaded once, unless they differ") {
  const Folder folder;
  const std::string output =
      R"("lm_head.weight": {"dtype": "BF16", "shape": [2, 3], "data_offsets": [20, 32]})";
  const std::string start = safetensors(std::string(kNorm) + ", " + output, kEmbedding);
  folder.write("model.safetensors", start + "ijklmnopqrst");
  CHECK_FALSE(folder.open()->find({Role::output}));
  folder.write("model.safetensors", start + "ijklmnopqrsT");
  CHECK(folder.open()->find({Role::output}));
}

TEST_CASE("RoPE frequencies saved by old versions of transformers are passed over") {
  const Folder folder;
  folder.write("model.safetensors", safetensors(kNorm, R"("model.layers.0.self_attn.rotary_emb.inv_freq":
                                    {"dtype": "F32", "shape": [3], "data_offsets": [8, 20]})"));
  CHECK(folder.open()->description().parameters == 2);
}

TEST_CASE("a damaged safetensors file is refused with its fault") {
  const Folder folder;
  const auto check_file = [&](const std::string& bytes, std::string_view cause) {
    folder.write("model.safetensors", bytes);
    folder.check_open_refused(cause);
  };
  const auto check_tensor = [&](const std::string& fields, std::string_view cause) {
    check_file(safetensors(kNorm, R"("t": )" + fields), cause);
  };
  check_file("", "not a safetensors file");
  check_file("version https://git-lfs", "starts with \"version https://git-lfs\"");
  check_file(safetensors(kNorm).substr(0, 30), "truncated");
  check_file(counted("{]"), "model.safetensors: invalid JSON");
  check_tensor("7", "\"t\" has type \"\"");
  check_tensor(R"({"dtype": "F8_E4M3", "shape": [4], "data_offsets": [8, 12]})",
               "\"t\" has type \"F8_E4M3\"");
  check_tensor(R"({"dtype": "F32", "shape": [-1], "data_offsets": [8, 12]})", "no valid shape");
  check_tensor(R"({"dtype": "F32", "shape": [1], "data_offsets": [8]})", "no valid data_offsets");
  check_tensor(R"({"dtype": "F32", "shape": [1], "data_offsets": [8, 16]})", "needs 4 bytes");
  check_tensor(R"({"dtype": "F32", "shape": [4], "data_offsets": [8, 24]})", "past the end");
  check_tensor(R"({"dtype": "F32", "shape": [1], "data_offsets": [4, 8]})", "overlap");
  check_tensor(R"({"dtype": "F32", "shape": [1], "data_offsets": [8, 12]})", "\"t\" has no use");
}

TEST_CASE("a mutated folder is either refused or safe to read") {
  const std::string config = config_text();
  const std::string weights = safetensors(kNorm, kEmbedding);
  const Folder folder;
  int opened = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    const bool in_config = seed % 2 == 0;
    const std::string bytes = in_config ? weights : mutate(weights, weights.size(), seed);
    folder.write("config.json", in_config ? mutate(config, config.size(), seed) : config);
    folder.write("model.safetensors", bytes);
    refusal([&] {
      check_tensors_within(*folder.open(), bytes);
      ++opened;
    });
  }
  CHECK(opened > 10);
  CHECK(opened < 750);
}

TEST_CASE("a folder's chat templates come from files first, then tokenizer_config.json") {
  const Folder folder;
  const auto templates = [&] {
    const ChatTemplateSources sources = folder.open()->chat_templates();
    return sources.standard + "|" + sources.tool_use;
  };
  CHECK(templates() == "|");
  folder.write("tokenizer_config.json", R"({"chat_template": [{"name": "default"}]})");
  check_refused(templates, "tokenizer_config.json: each entry of chat_template");
  folder.write("tokenizer_config.json", R"({"chat_template": "a"})");
  CHECK(templates() == "a|");
  folder.write("tokenizer_config.json", R"({"chat_template": [{"name": "tool_use", "template": "c"},
      {"name": "default", "template": "b"}, {"name": "rag", "template": "x"}]})");
  CHECK(templates() == "b|c");
  folder.write("chat_template.jinja", "d");
  CHECK(templates() == "d|");
  folder.write("additional_chat_templates/tool_use.jinja", "e");
  CHECK(templates() == "d|e");
}

TEST_CASE("a folder's sampling defaults come from generation_config.json") {
  const Folder folder;
  CHECK_FALSE(folder.open()->sampling_defaults().temperature);
  folder.write("generation_config.json",
               R"({"temperature": 1, "top_k": 20, "top_p": 0.5, "repetition_penalty": 1.25})");
  const SamplingDefaults defaults = folder.open()->sampling_defaults();
  CHECK(defaults.temperature == 1.0F);
  CHECK(defaults.top_k == 20);
  CHECK(defaults.top_p == 0.5F);
  CHECK(defaults.repeat_penalty == 1.25F);
}

TEST_CASE("a path that is no model says what to name instead") {
  const Folder folder;
  check_refused([&] { open_checkpoint(folder.path() / "model.safetensors"); }, "name the folder");
  check_refused([&] { open_checkpoint(folder.path() / "absent.gguf"); }, "absent.gguf: No such file");
  check_refused([&] { open_checkpoint(Scratch().path()); }, "no config.json");
}

TEST_CASE("text and JSON files are read as people save them") {
  const Scratch scratch;
  const std::string long_text(200'000, 'x');
  CHECK(read_text_file(scratch.write("a", "\xEF\xBB\xBF" + long_text)) == long_text);
  CHECK(read_json_file(scratch.write("a", "\xEF\xBB\xBF\r\n{\"a\":\r\n 1}\r\n\r\n")).at("a") == 1);
  check_refused([&] { read_text_file(scratch.write("a", "\xFF\xFE{")); }, "UTF-16");
  check_refused([&] { read_text_file(scratch.path()); }, "Is a directory");
  check_refused([&] { read_text_file(scratch.path() / "absent"); }, "No such file");
  check_refused([&] { read_json_file(scratch.write("a", "{\n\"" + long_text)); }, "line 2");
  check_refused([] { parse_json_object("[]"); }, "expected a JSON object");
}

TEST_CASE("JSON nesting is limited, and brackets in strings do not count") {
  const std::string brackets(100, '[');
  check_refused([&] { parse_json_object(R"({"\\": )" + brackets); }, "nested more than 64");
  CHECK(parse_json_object(R"({"a": "\")" + brackets + R"("})").at("a") == '"' + brackets);
}

}  // namespace
}  // namespace sluice::testing
