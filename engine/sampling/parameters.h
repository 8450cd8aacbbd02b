// How a request wants its tokens drawn. docs/sampling.md defines each sampler.
//
// Any value is safe, save those that Engine::submit refuses.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/token.h"

namespace sluice {

struct LogitBias {
  Token token = 0;
  float bias = 0;  // minus infinity bans the token
};

enum class SamplerKind : uint8_t {
  penalties,
  dry,
  top_n_sigma,
  top_k,
  typical,
  top_p,
  min_p,
  xtc,
  temperature,
  adaptive_p,  // runs last, wherever it is listed
  infill,
};

using SamplerOrder = std::vector<SamplerKind>;

// From penalties to temperature.
SamplerOrder default_sampler_order();

// By llama.cpp's names and letters. These throw InputError for an unknown one.
SamplerOrder samplers_named(std::span<const std::string> names);
SamplerOrder samplers_listed(std::string_view names);  // between semicolons or commas
SamplerOrder samplers_lettered(std::string_view letters);
std::string_view name_of(SamplerKind kind);

// "Don't repeat yourself": penalises a token that would lengthen a repeat.
struct DryParameters {
  float multiplier = 0;    // 0 is off
  float base = 1.75F;      // below 1 counts as this default
  int allowed_length = 2;  // not negative
  int last_n = 64;         // not negative
  std::vector<std::string> breakers{"\n", ":", "\"", "*"};
};

// "Exclude top choices".
struct XtcParameters {
  float probability = 0;   // 0 is off
  float threshold = 0.1F;  // above 0.5 is off
};

struct MirostatParameters {
  int version = 0;   // 1 or 2 replaces the whole order with temperature and Mirostat
  float tau = 5;     // the surprise to aim for, in bits
  float eta = 0.1F;  // the learning rate
};

struct AdaptiveParameters {
  float target = -1;  // the probability to aim for; negative is off
  float decay = 0.9F;
};

struct SamplingParameters {
  std::vector<LogitBias> logit_bias{};  // applies first
  bool ignore_eos = false;              // bans every token that ends generation
  SamplerOrder order = default_sampler_order();

  int repeat_last_n = 64;    // how many of the last tokens, the prompt's too, are penalised; not negative
  float repeat_penalty = 1;  // above 0
  float frequency_penalty = 0;
  float presence_penalty = 0;
  bool count_whole_reply = false;  // those two count the reply's tokens, and not the last `repeat_last_n`
  DryParameters dry{};

  float top_n_sigma = -1;  // 0 or less keeps all
  int top_k = 40;          // 0 or less keeps all
  float typical_p = 1;     // 1 or more keeps all
  float top_p = 0.95F;     // 1 or more keeps all
  float min_p = 0.05F;     // 0 or less keeps all
  XtcParameters xtc{};
  int min_keep = 0;  // typical_p, top_p, min_p and XTC leave at least this many

  float temperature = 0.8F;  // 0 or less takes the likeliest
  float dynatemp_range = 0;  // entropy moves the temperature by up to this much
  float dynatemp_exponent = 1;
  MirostatParameters mirostat{};
  AdaptiveParameters adaptive{};

  std::optional<uint64_t> seed{};  // random when absent
  int choice = 0;                  // tells apart several answers to one prompt with one seed
};

}  // namespace sluice
