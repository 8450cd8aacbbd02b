#include "server/api/unbuilt.h"

#include <array>

namespace sluice {
namespace {

bool never(const Field& /*field*/) { return false; }
bool empty_array(const Field& field) { return field.size() == 0; }
bool only_text(const Field& field) { return field.size() == 1 && field.item(0).string() == "text"; }

struct Unbuilt {
  std::string_view field;
  std::string_view feature;
  bool (*is_neutral)(const Field&);
};

constexpr auto kUnbuilt = std::to_array<Unbuilt>({
    {"functions", "the old form of tools", empty_array},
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
