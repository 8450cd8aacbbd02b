// What both kinds of checkpoint share: named tensors in mapped files, and the checks on what they yield.
#pragma once

#include "engine/files/checkpoint.h"
#include "engine/files/named_tensors.h"
#include "engine/files/tensor_names.h"

namespace sluice {

class MappedCheckpoint : public Checkpoint {
 public:
  const ModelConfig& config() const final { return config_; }
  CheckpointDescription description() const final;
  std::optional<TensorView> find(TensorKey key) const final;
  std::string name_of(TensorKey key) const final { return tensor_name(naming_, key); }
  Tokenizer load_tokenizer() const final;
  SamplingDefaults sampling_defaults() const final;

 protected:
  MappedCheckpoint(std::filesystem::path path, Naming naming) : path_(std::move(path)), naming_(naming) {}

  const std::filesystem::path& path() const { return path_; }

  // Ends construction. Throws InputError if a tensor has no role.
  void adopt(ModelConfig config, NamedTensors tensors);

 private:
  void settle_purpose();
  virtual Tokenizer read_tokenizer() const = 0;
  virtual SamplingDefaults read_sampling_defaults() const = 0;

  std::filesystem::path path_;
  Naming naming_;
  ModelConfig config_;
  NamedTensors tensors_;
};

std::unique_ptr<Checkpoint> open_gguf_checkpoint(const std::filesystem::path& file);
std::unique_ptr<Checkpoint> open_folder_checkpoint(const std::filesystem::path& folder);

// The files that hold the tensors of a checkpoint that has been opened from `path`.
std::vector<std::filesystem::path> weight_files(const std::filesystem::path& path);
std::vector<std::filesystem::path> gguf_weight_files(const std::filesystem::path& file);
std::vector<std::filesystem::path> folder_weight_files(const std::filesystem::path& folder);

CheckpointDescription describe_tensors(const Checkpoint& checkpoint);

}  // namespace sluice
