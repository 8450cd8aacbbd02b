#include "server/api/unbuilt.h"

#include <array>

namespace sluice {
namespace {

bool never(const Field& /*field*/) { return false; }
bool is_false(const Field& field) { return !field.boolean(); }
bool negative(const Field& field) { return field.number() < 0; }
bool empty_array(const Field& field) { return field.size() == 0; }
bool plain_text(const Field& field) { return !field["type"] || field["type"].string() == "text"; }
bool only_text(const Field& field) { return field.size() == 1 && field.item(0).string() == "text"; }
bool no_continuation(const Field& field) { return !field.is_string() && is_false(field); }
bool thoughts_in_content(const Field& field) { return field.string() == "none" || field.string() == "auto"; }

struct Unbuilt {
  std::string_view field;
  std::string_view feature;
  bool (*is_neutral)(const Field&);
};

constexpr auto kUnbuilt = std::to_array<Unbuilt>({
    {"lora", "LoRA", empty_array},

    {"json_schema", "constrained output", never},
    {"response_format", "constrained output", plain_text},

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
