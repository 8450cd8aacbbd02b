// One loaded model with all that serving it takes: weights, tokenizer, chat template and engine.
// Any number of threads may use it at once.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "engine/tokenizer/tokenizer.h"
#include "server/chat/chat_template.h"
#include "server/model_source.h"

namespace sluice {

class DiskCache;
class Fingerprinter;
class SlotStore;

struct ServedEmbedder;

struct ServingOptions {
  std::vector<std::string> aliases;
  int context_tokens = 0;  // 0: the trained context, or as much of it as fits
  int slots = -1;          // below 1: the engine's choice
  int step_tokens = EngineOptions().batch_rows;
  int step_tokens_cap = 2048;

  std::string chat_template;       // Jinja; empty for the model's own
  std::string template_variables;  // a JSON object, or empty
  bool prefill_assistant = true;
  std::string system_prompt;       // for the chats that begin with none
  bool separate_reasoning = true;  // false leaves thoughts in the content
  int thinking_budget = -1;        // in tokens; negative for no limit

  bool embeddings = false;         // also from a model that was made to generate
  std::optional<Pooling> pooling;  // overrides the model's own
  bool infill_suffix_first = false;

  std::string json_schema;  // holds the replies to requests that give no schema or grammar; or empty
  bool adapters_start_off = false;
  std::filesystem::path slot_folder;   // empty if slots may not be saved
  std::filesystem::path cache_folder;  // empty if prompts are cached only in memory
  int cache_folder_mebibytes = 8192;

  Request request;            // what a request starts from
  SamplingDefaults sampling;  // overrides the checkpoint's, which override `request`'s
  std::string grammar;        // GBNF for `request`; empty for none
};

// In the order of Pooling's values.
inline constexpr auto kPoolingNames =
    std::to_array<std::string_view>({"none", "mean", "cls", "last", "rank"});

// llama-server spells "no seed" as -1, and shows it as this.
inline constexpr uint32_t kRandomSeed = 0xFFFFFFFF;

inline std::optional<uint64_t> seed_or_random(int64_t seed) {
  return seed == -1 || seed == kRandomSeed ? std::nullopt : std::optional<uint64_t>(seed);
}

class ServedModel {
 public:
  // The back end must outlive the model. Throws InputError or DownloadInterrupted.
  ServedModel(const ModelSource& source, ServingOptions options, Backend& backend);
  ~ServedModel();

  // The first alias in sorted order, or else the hub name, or else the path.
  const std::string& name() const { return names_.front(); }
  const std::vector<std::string>& names() const { return names_; }
  int64_t loaded_at() const { return loaded_at_; }  // Unix seconds
  std::string summary() const;                      // one line, for the log

  const ServingOptions& options() const { return options_; }
  const LoadedWeights& weights() const { return weights_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }
  // Throws HttpError 501 unless the model generates.
  Engine& engine();
  // Null unless the model embeds.
  ServedEmbedder* embedder() { return embedder_.get(); }
  int context_tokens() const;
  // Gives the cache on disk a moment to catch up. Then soon fails every unfinished request, and any later
  // one.
  void shut_down();

  bool generates() const { return weights_.checkpoint->config().generates; }
  // Whether it gives vectors, or under pooling `rank` scores.
  bool embeds() const {
    return options_.embeddings || options_.pooling || weights_.checkpoint->config().pooling;
  }

  // A request without a prompt, holding the defaults of the flags and of the checkpoint.
  Request default_request() const;
  // Its sampling, with a temperature of 1 and no cuts where neither a flag nor the checkpoint says otherwise.
  const SamplingParameters& uncut_sampling() const { return uncut_sampling_; }
  void set_default_adapters(std::vector<AdapterScale> adapters);

  // Null without a folder for slots.
  SlotStore* slot_store() { return slot_store_.get(); }

  // Null if the model's own template is broken. Raw completions work all the same.
  const ChatTemplate* chat_template() const { return chat_template_ ? &*chat_template_ : nullptr; }
  // Throws InputError, saying why, if it is broken.
  const ChatTemplate& require_chat_template() const;

 private:
  void open_folders(const Backend& backend);
  void load_chat_template();

  ServingOptions options_;
  std::vector<std::string> names_;
  LoadedWeights weights_;
  Tokenizer tokenizer_;
  mutable std::mutex defaults_mutex_;
  Request default_request_;
  SamplingParameters uncut_sampling_;
  EngineOptions engine_options_;
  std::optional<Engine> engine_;
  std::unique_ptr<ServedEmbedder> embedder_;
  int64_t loaded_at_;
  std::unique_ptr<Fingerprinter> fingerprinter_;
  std::unique_ptr<DiskCache> disk_cache_;
  std::unique_ptr<SlotStore> slot_store_;
  std::optional<ChatTemplate> chat_template_;
  std::string template_fault_;
};

}  // namespace sluice
