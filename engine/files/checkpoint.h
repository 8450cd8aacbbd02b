// A model on disk, as a GGUF file or a Hugging Face folder, behind one interface.
//
// Opening one checks its config, and that every tensor has a role. Whatever would change the model's
// results and is not implemented is refused by name. Views are valid while the Checkpoint lives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/model/config.h"
#include "engine/sampling/parameters.h"
#include "kernels/format.h"

namespace sluice {

class Tokenizer;

// Jinja source; empty where the checkpoint has none.
struct ChatTemplateSources {
  std::string standard;
  std::string tool_use;  // a few models have another, for requests with tools
  std::string rerank{};  // not Jinja: a prompt with "{query}" and "{document}" in it
};

// What the model's makers recommend, where they say.
struct SamplingDefaults {
  std::optional<float> temperature;
  std::optional<int> top_k;
  std::optional<float> top_p;
  std::optional<float> min_p;
  std::optional<float> repeat_penalty{};
  std::optional<int> repeat_last_n{};
  std::optional<float> xtc_probability{};
  std::optional<float> xtc_threshold{};
  std::optional<int> mirostat{};
  std::optional<float> mirostat_tau{};
  std::optional<float> mirostat_eta{};
  std::optional<SamplerOrder> order{};
  std::vector<Token> suppressed{};  // never to be sampled
};

struct CheckpointDescription {
  int64_t parameters = 0;
  size_t bytes = 0;                  // of the tensors, as stored
  Format main_format = Format::f32;  // the one that holds the most parameters
};

class Checkpoint {
 public:
  virtual ~Checkpoint() = default;

  virtual const ModelConfig& config() const = 0;
  virtual CheckpointDescription description() const = 0;

  // The shape is the file's: the caller holds it to the config.
  virtual std::optional<TensorView> find(TensorKey key) const = 0;
  // What this kind of file calls the tensor, whether or not it is there.
  virtual std::string name_of(TensorKey key) const = 0;
  // Drops part of a tensor from resident memory. It can still be read, from the file. Thread-safe.
  virtual void release(std::span<const std::byte> bytes) const = 0;

  // These read the files when called, and throw InputError.
  virtual Tokenizer load_tokenizer() const = 0;
  virtual ChatTemplateSources chat_templates() const = 0;
  virtual SamplingDefaults sampling_defaults() const = 0;
};

// `path` is a GGUF file (the first, if it is split) or a folder. Throws InputError.
std::unique_ptr<Checkpoint> open_checkpoint(const std::filesystem::path& path);

}  // namespace sluice
