#include "server/api/openai/sampling.h"

namespace sluice::openai {
namespace {

void require_within(const Field& field, float least, float most) {
  if (field && (field.number() < least || field.number() > most)) {
    field.expected(fmt::format("from {} to {}", least, most));
  }
}

}  // namespace

void follow_openai_sampling(const Field& body, const ServedModel& model, SamplingParameters& sampling) {
  require_within(body["temperature"], 0, 2);
  require_within(body["top_p"], 0, 1);

  // An OpenAI client has no field with which to turn our built-in cuts off.
  if (body["temperature"] || body["top_p"]) {
    const SamplingParameters& uncut = model.uncut_sampling();
    if (!body["temperature"]) sampling.temperature = uncut.temperature;
    if (!body["top_k"]) sampling.top_k = uncut.top_k;
    if (!body["top_p"]) sampling.top_p = uncut.top_p;
    if (!body["min_p"]) sampling.min_p = uncut.min_p;
  }

  // Whoever names a window is asking for llama-server's penalties.
  if (body["repeat_last_n"]) return;
  require_within(body["frequency_penalty"], -2, 2);
  require_within(body["presence_penalty"], -2, 2);
  sampling.count_whole_reply = true;
}

}  // namespace sluice::openai
