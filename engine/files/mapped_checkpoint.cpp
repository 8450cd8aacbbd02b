#include "engine/files/mapped_checkpoint.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/files/config_rules.h"
#include "engine/files/faults.h"
#include "engine/tokenizer/tokenizer.h"

namespace sluice {
namespace {

template <typename T>
void check_default(std::string_view name, std::optional<T> value, T least, T most) {
  const bool valid = !value || (*value >= least && *value <= most);  // and so not NaN
  if (!valid) throw InputError("the default {} must be from {} to {}, not {}", name, least, most, *value);
}

}  // namespace

void MappedCheckpoint::adopt(ModelConfig config, NamedTensors tensors) {
  config_ = std::move(config);
  tensors_ = std::move(tensors);
  if (naming_ == Naming::hugging_face && config_.is_encoder()) naming_ = Naming::hugging_face_bert;
  settle_purpose();
  const TensorKey last{config_.is_encoder() ? Role::mlp_output_norm : Role::attention_norm,
                       config_.layers - 1};
  if (!find(last)) {
    throw InputError("{}: the model has {} layers, but tensor {} is missing", path_.string(), config_.layers,
                     name_of(last));
  }
  std::set<std::string> known;
  for (const TensorKey key : tensor_keys(config_.layers)) known.insert(name_of(key));
  for (const auto& [name, tensor] : tensors_) {
    if (!known.contains(name)) {
      throw InputError("{}: tensor {} has no use in a {} model of {} layers", path_.string(), excerpt(name),
                       config_.architecture, config_.layers);
    }
  }
}

// A model that was made to embed never had its embedding trained as an output head.
void MappedCheckpoint::settle_purpose() {
  if (!config_.pooling && find({Role::classifier})) config_.pooling = Pooling::rank;
  if (!config_.pooling && config_.is_encoder()) config_.pooling = Pooling::mean;
  config_.generates = !config_.is_encoder() && (!config_.pooling || find({Role::output}));
}

CheckpointDescription MappedCheckpoint::description() const { return describe_tensors(*this); }

CheckpointDescription describe_tensors(const Checkpoint& checkpoint) {
  CheckpointDescription description;
  std::map<Format, int64_t> parameters;
  for (const TensorKey key : tensor_keys(checkpoint.config().layers)) {
    const TensorView tensor = checkpoint.find(key).value_or(TensorView());
    const int64_t count = int64_t{tensor.rows} * tensor.columns;
    parameters[tensor.format] += count;
    description.parameters += count;
    description.bytes += tensor.bytes();
  }
  description.main_format =
      std::ranges::max_element(parameters, {}, &decltype(parameters)::value_type::second)->first;
  return description;
}

std::optional<TensorView> MappedCheckpoint::find(TensorKey key) const {
  const auto found = tensors_.find(name_of(key));
  if (found == tensors_.end()) return std::nullopt;
  return found->second;
}

Tokenizer MappedCheckpoint::load_tokenizer() const {
  Tokenizer tokenizer = read_tokenizer();
  if (tokenizer.size() > config_.vocabulary_size) {
    throw InputError("{}: the tokenizer has {} tokens, but the model has only {}", path_.string(),
                     tokenizer.size(), config_.vocabulary_size);
  }
  return tokenizer;
}

SamplingDefaults MappedCheckpoint::sampling_defaults() const {
  const SamplingDefaults defaults = read_sampling_defaults();
  naming_file(path_, [&] {
    check_default("temperature", defaults.temperature, 0.0F, 100.0F);
    check_default("top-p", defaults.top_p, 0.0F, 1.0F);
    check_default("min-p", defaults.min_p, 0.0F, 1.0F);
    check_default("repeat penalty", defaults.repeat_penalty, 0.01F, 100.0F);
    check_default("repeat window", defaults.repeat_last_n, -1, kLargestSize);
    check_default("Mirostat version", defaults.mirostat, 0, 2);
    for (const Token token : defaults.suppressed)
      check_default("suppressed token", std::optional(token), 0, config_.vocabulary_size - 1);
  });
  return defaults;
}

}  // namespace sluice
