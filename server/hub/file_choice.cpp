#include "server/hub/file_choice.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "engine/error.h"
#include "engine/files/json_file.h"
#include "server/hub/text.h"

namespace sluice::hub {
namespace {

constexpr std::array kDefaultQuants = {"q4_k_m", "q8_0", "q4_0"};
constexpr std::array kRequiredFiles = {"config.json", "tokenizer.json"};
constexpr std::array kOptionalFiles = {"generation_config.json",
                                       "tokenizer_config.json",
                                       "special_tokens_map.json",
                                       "chat_template.jinja",
                                       "additional_chat_templates/tool_use.jinja",
                                       "modules.json",
                                       "sentence_bert_config.json",
                                       "1_Pooling/config.json"};
constexpr const char* kWeights = "model.safetensors";
constexpr const char* kWeightIndex = "model.safetensors.index.json";

// One of the files <stem>-00001-of-00003.gguf and so on.
struct Shard {
  std::string stem;
  uint32_t number;
  uint32_t count;

  std::string path(uint32_t other) const { return fmt::format("{}-{:05}-of-{:05}.gguf", stem, other, count); }
};

std::optional<Shard> as_shard(std::string_view path) {
  constexpr size_t kSuffix = std::string_view("-00001-of-00003.gguf").size();
  if (path.size() < kSuffix) return std::nullopt;
  const std::string_view suffix = path.substr(path.size() - kSuffix);
  const Shard shard{.stem = std::string(path.substr(0, path.size() - kSuffix)),
                    .number = leading_number(suffix.substr(1)),
                    .count = leading_number(suffix.substr(10))};
  return shard.count > 0 && shard.path(shard.number) == path ? std::optional(shard) : std::nullopt;
}

bool is_gguf(std::string_view path) { return lower_case(path).ends_with(".gguf"); }

// Not a projector, an importance matrix or a draft head, which are GGUF files too.
bool is_gguf_model(const std::string& path) {
  const std::string name = lower_case(std::filesystem::path(path).filename().string());
  const auto holds = [&](const char* word) { return name.find(word) != name.npos; };
  return is_gguf(name) && !holds("mmproj") && !name.starts_with("imatrix") && !holds("imatrix.gguf") &&
         !name.starts_with("mtp-");
}

// The quant must stand as a word of its own: F16 is not BF16, and Q4_0 is not Q4_0_4_4.
bool has_quant(const std::string& path, const std::string& quant) {
  const std::string lower = "/" + lower_case(path);
  return std::ranges::any_of(std::string_view("/-._"), [&](char before) {
    return lower.find(before + quant + '.') != lower.npos || lower.find(before + quant + '-') != lower.npos;
  });
}

// By convention, the last word of the name.
std::string quant_of(const std::string& path) {
  const auto shard = as_shard(path);
  const std::string stem = shard ? shard->stem : path.substr(0, path.rfind('.'));
  return stem.substr(stem.find_last_of("/-.") + 1);
}

class Chooser {
 public:
  Chooser(const ModelName& name, const std::vector<File>& files) : name_(name) {
    for (const File& file : files) {
      files_[file.path] = &file;
      if (is_gguf_model(file.path)) gguf_models_.insert(file.path);
    }
  }

  Choice choose(const Obtain& obtain) const {
    if (!name_.file.empty()) return with_shards(named_file());
    if (!name_.quant.empty()) return with_shards(named_quant());
    return gguf_models_.empty() ? safetensors(obtain) : with_shards(default_quant());
  }

 private:
  const File& require(const std::string& path) const {
    if (!files_.contains(path)) throw InputError("{} has no {}", name_.repository, printable(path));
    return *files_.at(path);
  }

  std::string named_file() const {
    if (files_.contains(name_.file) && is_gguf(name_.file)) return name_.file;
    if (gguf_models_.empty()) throw InputError("{} has no GGUF file: leave out --hf-file", name_.repository);
    throw InputError("{} has no GGUF file {}; it has {}", name_.repository, printable(name_.file),
                     printable(fmt::format("{}", fmt::join(gguf_models_, ", "))));
  }

  std::optional<std::string> find_quant(const std::string& quant) const {
    for (const std::string& path : gguf_models_) {
      if (has_quant(path, quant)) return path;
    }
    return std::nullopt;
  }

  std::string named_quant() const {
    if (const auto path = find_quant(name_.quant)) return *path;
    if (gguf_models_.empty()) {
      throw InputError("{} has no GGUF file: leave out ':{}' (--quantize q8_0 quantises while loading)",
                       name_.repository, printable(name_.quant));
    }
    std::set<std::string> quants;
    for (const std::string& path : gguf_models_) quants.insert(quant_of(path));
    throw InputError("{} has no quant '{}'; it has {}", name_.repository, printable(name_.quant),
                     printable(fmt::format("{}", fmt::join(quants, ", "))));
  }

  std::string default_quant() const {
    for (const char* quant : kDefaultQuants) {
      if (const auto path = find_quant(quant)) return *path;
    }
    return *gguf_models_.begin();
  }

  Choice with_shards(const std::string& path) const {
    const auto shard = as_shard(path);
    if (!shard) return {.entry = path, .files = {require(path)}};
    Choice choice{.entry = shard->path(1), .files = {}};
    for (uint32_t number = 1; number <= shard->count; ++number) {
      choice.files.push_back(require(shard->path(number)));
    }
    return choice;
  }

  Choice safetensors(const Obtain& obtain) const {
    if (!files_.contains(kWeights) && !files_.contains(kWeightIndex)) {
      throw InputError("{} has neither a GGUF file nor {}", name_.repository, kWeights);
    }
    Choice choice;
    for (const char* path : kRequiredFiles) choice.files.push_back(require(path));
    for (const char* path : kOptionalFiles) {
      if (files_.contains(path)) choice.files.push_back(require(path));
    }
    for (const std::string& path : weight_files(obtain)) choice.files.push_back(require(path));
    return choice;
  }

  std::set<std::string> weight_files(const Obtain& obtain) const {
    if (files_.contains(kWeights)) return {kWeights};
    const auto index = read_json_file(obtain(require(kWeightIndex)));
    const auto shards = index.find("weight_map");
    if (shards == index.end() ||
        !std::ranges::all_of(*shards, [](auto& shard) { return shard.is_string(); })) {
      throw InputError("{} of {} has no weight_map from tensors to files", kWeightIndex, name_.repository);
    }
    std::set<std::string> paths{kWeightIndex};
    for (const auto& shard : *shards) paths.insert(shard.get<std::string>());
    return paths;
  }

  const ModelName& name_;
  std::map<std::string, const File*> files_;
  std::set<std::string> gguf_models_;
};

}  // namespace

Choice choose_files(const ModelName& name, const std::vector<File>& files, const Obtain& obtain) {
  return Chooser(name, files).choose(obtain);
}

}  // namespace sluice::hub
