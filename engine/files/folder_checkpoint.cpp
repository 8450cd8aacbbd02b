// A checkpoint in a Hugging Face folder: config.json, safetensors weights and the tokenizer's files.

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>
#include <vector>

#include "engine/files/faults.h"
#include "engine/files/folder_config.h"
#include "engine/files/json_file.h"
#include "engine/files/mapped_checkpoint.h"
#include "engine/files/safetensors.h"
#include "engine/files/sentence_modules.h"
#include "engine/files/text_file.h"
#include "engine/tokenizer/load.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// Returns `read(json)` for a file that may be absent, which is like an empty object.
template <typename Read>
auto from_optional_json(const fs::path& path, Read read) {
  const Json json = fs::exists(path) ? read_json_file(path) : Json::object();
  return naming_file(path, [&] { return read(json); });
}

std::set<std::string> shard_names(const Json& index) {
  const auto weight_map = index.find("weight_map");
  if (weight_map == index.end() || !weight_map->is_object()) throw InputError("weight_map is missing");
  std::set<std::string> names;
  for (const auto& [tensor, file] : weight_map->items()) {
    const std::string name = file.is_string() ? file.get<std::string>() : "";
    if (name.empty() ||
        std::ranges::any_of(name, [](unsigned char byte) { return byte == '/' || byte < ' '; })) {
      throw InputError("tensor {} must be in a file of this folder, not {}", excerpt(tensor), excerpt(name));
    }
    names.insert(name);
  }
  return names;
}

std::set<std::string> weight_file_names(const fs::path& folder) {
  const std::string single = "model.safetensors";
  const std::string index = single + ".index.json";
  if (fs::exists(folder / single)) return {single};
  if (fs::exists(folder / index)) return from_optional_json(folder / index, shard_names);
  throw InputError("{} has neither {} nor {}", folder.string(), single, index);
}

bool same_weights(const TensorView& one, const TensorView& other) {
  return one.format == other.format && one.rows == other.rows && one.columns == other.columns &&
         std::memcmp(one.data, other.data, one.bytes()) == 0;
}

// A BERT with a head has its own tensors under "bert.". The heads of its pre-training, under "cls.", take no
// part in embedding, and the oldest files have other words for a norm's weight and bias.
NamedTensors as_bare_bert(const NamedTensors& tensors) {
  NamedTensors renamed;
  for (const auto& [stored, tensor] : tensors) {
    std::string name = stored.starts_with("bert.") ? stored.substr(stored.find('.') + 1) : stored;
    if (name.ends_with(".gamma")) name.replace(name.rfind('.'), name.size(), ".weight");
    if (name.ends_with(".beta")) name.replace(name.rfind('.'), name.size(), ".bias");
    if (!name.starts_with("cls.")) add_tensor(renamed, name, tensor);
  }
  return renamed;
}

// A decoder that was saved without its output head lacks the prefix too.
NamedTensors as_whole_decoder(const NamedTensors& tensors) {
  NamedTensors renamed;
  for (const auto& [name, tensor] : tensors) add_tensor(renamed, "model." + name, tensor);
  return renamed;
}

// tokenizer_config.json has one template, or a list of named ones.
ChatTemplateSources configured_templates(const Json& config) {
  const auto list = config.find("chat_template");
  ChatTemplateSources sources;
  if (list == config.end() || !list->is_array()) {
    sources.standard = find_field<std::string>(config, "chat_template").value_or("");
    return sources;
  }
  for (const Json& entry : *list) {
    const std::optional<std::string> name = find_field<std::string>(entry, "name");
    const std::optional<std::string> source = find_field<std::string>(entry, "template");
    if (!name || !source) throw InputError("each entry of chat_template needs a name and a template");
    if (name == "default") sources.standard = *source;
    if (name == "tool_use") sources.tool_use = *source;
  }
  return sources;
}

class FolderCheckpoint final : public MappedCheckpoint {
 public:
  explicit FolderCheckpoint(const fs::path& folder) : MappedCheckpoint(folder, Naming::hugging_face) {
    const fs::path config_path = folder / "config.json";
    if (!fs::exists(config_path)) {
      throw InputError("{} has no config.json; for a GGUF model, name the file", folder.string());
    }
    const Json json = read_json_file(config_path);
    ModelConfig config = naming_file(config_path, [&] { return read_folder_config(json); });
    NamedTensors tensors;
    for (const fs::path& file : folder_weight_files(folder)) add_file(file, tensors);
    read_sentence_modules(folder, config);
    if (config.is_encoder()) {
      tensors = naming_file(folder, [&] { return as_bare_bert(tensors); });
    } else if (tensors.contains("embed_tokens.weight")) {
      tensors = as_whole_decoder(tensors);
      config.pooling = config.pooling.value_or(Pooling::last);
    } else {
      naming_file(config_path, [&] { settle_tied_weights(json, tensors); });
    }
    adopt(std::move(config), std::move(tensors));
  }

  void release(std::span<const std::byte> bytes) const override {
    for (const MappedFile& file : files_) file.release(bytes);
  }

  // As in transformers, template files override tokenizer_config.json.
  ChatTemplateSources chat_templates() const override {
    const fs::path standard = path() / "chat_template.jinja";
    const fs::path tool_use = path() / "additional_chat_templates" / "tool_use.jinja";
    if (!fs::exists(standard))
      return from_optional_json(path() / "tokenizer_config.json", configured_templates);
    return {.standard = read_text_file(standard),
            .tool_use = fs::exists(tool_use) ? read_text_file(tool_use) : ""};
  }

 private:
  void add_file(const fs::path& path, NamedTensors& tensors) {
    const MappedFile& file = files_.emplace_back(path);
    naming_file(path, [&] {
      for (const auto& [name, tensor] : read_safetensors(file)) {
        // Old versions of transformers saved RoPE's frequencies, which follow from the config.
        if (!name.ends_with(".rotary_emb.inv_freq")) add_tensor(tensors, name, tensor);
      }
    });
  }

  // Tied weights may be saved under either name or both. As in transformers, two that differ stay apart.
  void settle_tied_weights(const Json& config, NamedTensors& tensors) const {
    const std::string embedding = name_of({Role::embedding});
    const std::string output = name_of({Role::output});
    const bool tied = find_field<bool>(config, "tie_word_embeddings").value_or(false);
    if (!tied && !tensors.contains(output)) {
      throw InputError("tie_word_embeddings is off, but tensor {} is missing", output);
    }
    if (!tied || !tensors.contains(output)) return;
    const TensorView copy = tensors.at(output);
    const auto [original, added] = tensors.emplace(embedding, copy);
    if (added || same_weights(original->second, copy)) tensors.erase(output);
    release({copy.data, copy.bytes()});
  }

  Tokenizer read_tokenizer() const override { return sluice::load_tokenizer(path()); }

  SamplingDefaults read_sampling_defaults() const override {
    return from_optional_json(path() / "generation_config.json", [](const Json& json) {
      return SamplingDefaults{
          .temperature = find_field<float>(json, "temperature"),
          .top_k = find_field<int>(json, "top_k"),
          .top_p = find_field<float>(json, "top_p"),
          .min_p = find_field<float>(json, "min_p"),
          .repeat_penalty = find_field<float>(json, "repetition_penalty"),
          .repeat_last_n = std::nullopt,
          .suppressed = find_field<std::vector<int>>(json, "suppress_tokens").value_or(std::vector<int>())};
    });
  }

  std::vector<MappedFile> files_;
};

}  // namespace

std::vector<fs::path> folder_weight_files(const fs::path& folder) {
  std::vector<fs::path> paths;
  for (const std::string& name : weight_file_names(folder)) paths.push_back(folder / name);
  return paths;
}

std::unique_ptr<Checkpoint> open_folder_checkpoint(const fs::path& folder) {
  return std::make_unique<FolderCheckpoint>(folder);
}

}  // namespace sluice
