// Writes a checkpoint's tensors as a GGUF file, a few megabytes at a time. The bytes are the same on any
// number of threads.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/error.h"
#include "engine/files/checkpoint.h"
#include "engine/files/gguf_writer.h"
#include "engine/quantize/metadata.h"
#include "engine/quantize/recipe.h"

namespace sluice {

struct PlannedTensor {
  TensorKey key;
  TensorView source;
  Format format;
  int head_size = 0;  // if set, each head's two halves are interleaved: see RopeConfig::adjacent_pairs

  std::string name() const;
  TensorView shape() const { return {format, source.rows, source.columns}; }
};

class UnquantizableWeight : public InputError {
 public:
  explicit UnquantizableWeight(std::string_view tensor)
      : InputError("tensor {} cannot be quantised: it has a weight that is huge or not a number", tensor) {}
};

// Sums over weights.
struct RoundingError {
  double squared_errors = 0;
  double squared_weights = 0;

  RoundingError& operator+=(const RoundingError& other);
  // The ratio of their roots.
  double relative() const;
};

class Conversion {
 public:
  struct Output {
    std::function<void(std::string_view)> append;
    std::function<void(const PlannedTensor&, const RoundingError&)> finished = [](auto&, auto&) {};
  };

  // A whole model, which any reader of GGUF can run. The checkpoint must outlive the conversion.
  static Conversion of_model(const Checkpoint& checkpoint, const Recipe& recipe, Metadata metadata);
  // Only the matrices that the recipe changes, with their rows in the checkpoint's own order.
  static Conversion of_matrices(const Checkpoint& checkpoint, const Recipe& recipe, GgufWriter keys);

  const GgufWriter& layout() const { return writer_; }

  // `threads` below 1 is one for each core. Throws UnquantizableWeight.
  void write(int threads, const Output& output) const;

 private:
  Conversion(const Checkpoint& checkpoint, Metadata metadata);
  void add(const PlannedTensor& tensor);

  const Checkpoint& checkpoint_;
  GgufWriter writer_;
  std::vector<float> rope_divisors_;
  std::vector<PlannedTensor> tensors_;
};

}  // namespace sluice
