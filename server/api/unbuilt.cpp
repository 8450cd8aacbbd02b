#include "server/api/unbuilt.h"

#include <algorithm>
#include <array>
#include <map>

namespace sluice {
namespace {

bool never(const Field& /*field*/) { return false; }
bool is_false(const Field& field) { return !field.boolean(); }
bool not_positive(const Field& field) { return field.number() <= 0; }
bool negative(const Field& field) { return field.number() < 0; }
bool at_least_one(const Field& field) { return field.number() >= 1; }
bool exactly_one(const Field& field) { return field.integer_within(1, 128) == 1; }
bool empty_string(const Field& field) { return field.string().empty(); }
bool empty_array(const Field& field) { return field.size() == 0; }
bool plain_text(const Field& field) { return !field["type"] || field["type"].string() == "text"; }
bool only_text(const Field& field) { return field.size() == 1 && field.item(0).string() == "text"; }
bool no_continuation(const Field& field) { return !field.is_string() && is_false(field); }
bool thoughts_in_content(const Field& field) { return field.string() == "none" || field.string() == "auto"; }

// Samplers that are not built are off, so their places in the list do not matter.
bool usual_sampler_order(const Field& field) {
  static const std::map<std::string, char> kLetters = {
      {"penalties", 'e'}, {"dry", 'd'},   {"top_n_sigma", 's'}, {"top_k", 'k'},       {"typ_p", 'y'},
      {"typical_p", 'y'}, {"top_p", 'p'}, {"min_p", 'm'},       {"temperature", 't'}, {"xtc", 'x'}};
  std::string order;
  if (field.is_string()) {
    order = field.string();
  } else {
    for (const Field& name : field.items()) {
      order += kLetters.contains(name.string()) ? kLetters.at(name.string()) : '?';
    }
  }
  std::erase_if(order,
                [](char letter) { return std::string_view("dsyx").find(letter) != std::string_view::npos; });
  return order == "ekpmt";
}

struct Unbuilt {
  std::string_view field;
  std::string_view feature;
  bool (*is_neutral)(const Field&);
};

constexpr auto kUnbuilt = std::to_array<Unbuilt>({
    {"n", "several choices", exactly_one},
    {"n_cmpl", "several choices", exactly_one},
    {"best_of", "several choices", exactly_one},
    {"echo", "the prompt to be repeated", is_false},
    {"suffix", "infill", empty_string},
    {"n_indent", "a stop on indentation", not_positive},
    {"t_max_predict_ms", "a time limit", not_positive},
    {"return_progress", "progress events", is_false},
    {"post_sampling_probs", "probabilities after sampling", is_false},
    {"lora", "LoRA", empty_array},

    {"grammar", "constrained output", empty_string},
    {"json_schema", "constrained output", never},
    {"response_format", "constrained output", plain_text},

    {"typical_p", "typical sampling", at_least_one},
    {"top_n_sigma", "top-n-sigma sampling", not_positive},
    {"dry_multiplier", "DRY sampling", not_positive},
    {"xtc_probability", "XTC sampling", not_positive},
    {"dynatemp_range", "dynamic temperature", not_positive},
    {"mirostat", "Mirostat", not_positive},
    {"adaptive_target", "adaptive-p sampling", negative},
    {"samplers", "another choice or order of samplers", usual_sampler_order},

    {"continue_final_message", "assistant prefill", no_continuation},
    {"reasoning_format", "thoughts in a field of their own", thoughts_in_content},
    {"reasoning_budget_tokens", "a thinking budget", negative},
    {"thinking_budget_tokens", "a thinking budget", negative},
    {"functions", "function calling", empty_array},
    {"web_search_options", "web search", never},
    {"modalities", "output other than text", only_text},
    {"audio", "audio output", never},
    {"image_data", "image input", empty_array},
});

}  // namespace

void refuse_unbuilt_features(const Field& body) {
  for (const Unbuilt& unbuilt : kUnbuilt) {
    const Field field = body[unbuilt.field];
    if (field && !unbuilt.is_neutral(field)) field.unsupported(unbuilt.feature);
  }
}

}  // namespace sluice
