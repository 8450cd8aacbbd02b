#include "engine/files/adapter.h"

#include <cmath>

#include "engine/files/adapter_kinds.h"
#include "engine/files/faults.h"
#include "engine/files/gguf.h"

namespace sluice {
namespace {

bool is_projection(Role role) {
  return role == Role::query || role == Role::key || role == Role::value || role == Role::attention_output ||
         role == Role::mlp_gate || role == Role::mlp_up || role == Role::mlp_down || role == Role::output;
}

void check_gguf_metadata(const GgufFile& file, const ModelConfig& model) {
  const auto text = [&](std::string_view key) { return file.find<std::string_view>(key).value_or(""); };
  if (text("general.type") != "adapter" || text("adapter.type") != "lora") {
    throw InputError("not a LoRA adapter: general.type is {} and adapter.type is {}",
                     excerpt(text("general.type")), excerpt(text("adapter.type")));
  }
  if (text("general.architecture") != model.architecture) {
    throw InputError("the adapter is for a {} model, not a {} one", excerpt(text("general.architecture")),
                     model.architecture);
  }
  if (file.has("adapter.alora.invocation_tokens")) {
    throw InputError("activated LoRA (adapter.alora.invocation_tokens) is not supported");
  }
}

Adapter read_gguf_adapter(const GgufFile& file, const ModelConfig& model) {
  check_gguf_metadata(file, model);
  Adapter adapter{
      .adjacent_pairs = model.architecture == "llama",
      .task_name = std::string(file.find<std::string_view>("adapter.lora.task_name").value_or("")),
      .prompt_prefix = std::string(file.find<std::string_view>("adapter.lora.prompt_prefix").value_or(""))};
  const float alpha = file.find<float>("adapter.lora.alpha").value_or(0);
  if (!std::isfinite(alpha)) throw InputError("adapter.lora.alpha is {}", alpha);
  const AdapterNaming naming{.modules = Naming::gguf, .down = ".weight.lora_a", .up = ".weight.lora_b"};
  for (auto [module, key, pair] : find_pairs(file.tensors(), naming, model)) {
    pair.scale = alpha == 0 ? 1 : alpha / static_cast<float>(pair.down.rows);
    adapter.pairs.emplace(std::pair(key.role, key.layer), pair);
  }
  return adapter;
}

}  // namespace

std::vector<NamedPair> find_pairs(NamedTensors tensors, const AdapterNaming& naming,
                                  const ModelConfig& model) {
  std::vector<NamedPair> pairs;
  for (const TensorKey key : tensor_keys(model.layers)) {
    if (key.part != Part::weight || !is_projection(key.role)) continue;
    const std::string weights = tensor_name(naming.modules, key);
    const std::string module = weights.substr(0, weights.rfind('.'));
    const auto down = tensors.extract(naming.prefix + module + naming.down);
    const auto up = tensors.extract(naming.prefix + module + naming.up);
    if (!down && !up) continue;
    if (!down || !up) {
      throw InputError("tensor {}{}{} is missing", naming.prefix, module, down ? naming.up : naming.down);
    }
    pairs.push_back({module, key, {.down = down.mapped(), .up = up.mapped()}});
  }
  if (!tensors.empty()) {
    throw InputError(
        "tensor {} is not supported: an adapter may hold only low-rank pairs, for the projections of the "
        "model's {} layers and for its output head",
        excerpt(tensors.begin()->first), model.layers);
  }
  if (pairs.empty()) throw InputError("the adapter has no tensors");
  return pairs;
}

Adapter open_adapter(const std::filesystem::path& path, const ModelConfig& model) {
  if (model.is_encoder()) throw InputError("LoRA is not supported on a {} model", model.architecture);
  if (path.extension() == ".safetensors") {
    throw InputError("{}: name the folder that holds this file and its adapter_config.json", path.string());
  }
  Adapter adapter;
  std::error_code unreadable;  // reported on opening
  if (std::filesystem::is_directory(path, unreadable)) {
    adapter = open_peft_adapter(path, model);
  } else {
    const auto file = std::make_shared<const GgufFile>(path);
    adapter = naming_file(path, [&] { return read_gguf_adapter(*file, model); });
    adapter.storage = file;
  }
  adapter.path = path;
  return adapter;
}

}  // namespace sluice
