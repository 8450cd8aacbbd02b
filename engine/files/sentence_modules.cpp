#include "engine/files/sentence_modules.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "engine/files/config_rules.h"
#include "engine/files/faults.h"
#include "engine/files/json_file.h"
#include "engine/files/text_file.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// The folder of the pooling module, if there is one. Vectors are normalised as each request asks.
std::optional<std::string> find_pooling_folder(const Json& modules) {
  if (!modules.is_array()) throw InputError("expected a list of modules, found {}", modules.type_name());
  std::optional<std::string> folder;
  for (const Json& module : modules) {
    const std::string type = find_field<std::string>(module, "type").value_or("");
    if (type.ends_with(".Pooling")) {
      folder = find_field<std::string>(module, "path").value_or("");
      if (folder->empty() || folder->starts_with('.') || folder->find('/') != std::string::npos)
        throw InputError("the pooling module must be in a folder of this one, not {}", excerpt(*folder));
    } else if (!type.ends_with(".Transformer") && !type.ends_with(".Normalize")) {
      throw InputError("the module {} is not supported", excerpt(type));
    }
  }
  return folder;
}

// Older files have a switch for each mode, and newer ones name it.
Pooling read_pooling(const Json& json) {
  constexpr std::string_view kSwitch = "pooling_mode_";
  std::vector<std::string> modes;
  for (const auto& [key, value] : json.items()) {
    if (key.starts_with(kSwitch) && value == true) modes.push_back(key.substr(kSwitch.size()));
  }
  const std::string mode =
      find_field<std::string>(json, "pooling_mode").value_or(fmt::to_string(fmt::join(modes, " and ")));
  if (mode == "mean" || mode == "mean_tokens") return Pooling::mean;
  if (mode == "cls" || mode == "cls_token") return Pooling::cls;
  if (mode == "lasttoken") return Pooling::last;
  throw InputError("the pooling mode {} is not supported, only mean, cls and lasttoken", excerpt(mode));
}

}  // namespace

void read_sentence_modules(const fs::path& folder, ModelConfig& config) {
  if (const fs::path path = folder / "modules.json"; fs::exists(path)) {
    const std::string text = read_text_file(path);
    if (const auto module = naming_file(path, [&] { return find_pooling_folder(parse_json(text)); })) {
      const fs::path settings = folder / *module / "config.json";
      const Json json = read_json_file(settings);
      config.pooling = naming_file(settings, [&] { return read_pooling(json); });
    }
  }
  if (const fs::path path = folder / "sentence_bert_config.json"; fs::exists(path)) {
    const Json json = read_json_file(path);
    naming_file(path, [&] {
      if (const auto length = find_field<int>(json, "max_seq_length"))
        config.truncated_length = checked_size("max_seq_length", length);
    });
  }
}

}  // namespace sluice
