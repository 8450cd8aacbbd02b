// The flags of the less usual samplers, of context shift and of infill.
#include "server/cli/options.h"
#include "server/cli/setters.h"

namespace sluice {
namespace {

// The first use replaces the default breakers, and later ones add to it.
Setter dry_breakers(std::vector<std::string>& breakers) {
  return {[&breakers, first = true](std::string_view text) mutable {
    if (std::exchange(first, false) || text == "none") breakers.clear();
    if (text != "none") breakers.emplace_back(text);
  }};
}

}  // namespace

FlagGroup sampler_flags(ServingOptions& serving) {
  SamplingDefaults& given = serving.sampling;
  SamplingParameters& plain = serving.request.sampling;
  const auto names = [&given](std::string_view text) { given.order = samplers_listed(text); };
  const auto letters = [&given](std::string_view text) { given.order = samplers_lettered(text); };
  std::vector<Flag> flags = {
      {"--samplers", "NAME;...", "", "the samplers to run, in order", {names}},
      {"--sampler-seq --sampling-seq", "LETTERS", "", "the same, by letter", {letters, "edskypmxt"}},
      {"--typical --typical-p", "X", "", "keep this much probability, most typical first",
       into(plain.typical_p)},
      {"--top-nsigma --top-n-sigma", "X", "", "keep logits within this many deviations of the best",
       into(plain.top_n_sigma)},
      {"--dry-multiplier", "X", "", "the penalty for lengthening a repeat", into(plain.dry.multiplier)},
      {"--dry-base", "X", "", "its growth with each further token", into(plain.dry.base)},
      {"--dry-allowed-length", "N", "", "the length at which it starts", into(plain.dry.allowed_length, {0})},
      {"--dry-penalty-last-n", "N", "", "how many past tokens it sees", into(plain.dry.last_n, {0})},
      {"--dry-sequence-breaker", "TEXT", "", "ends a repeat; may be given again; none for no breakers",
       dry_breakers(plain.dry.breakers)},
      {"--xtc-probability", "X", "", "how often to drop the top choices",
       into(given.xtc_probability, plain.xtc.probability)},
      {"--xtc-threshold", "X", "", "the probability that makes a top choice",
       into(given.xtc_threshold, plain.xtc.threshold)},
      {"--dynatemp-range", "X", "", "how far entropy may move the temperature", into(plain.dynatemp_range)},
      {"--dynatemp-exp", "X", "", "the exponent of that entropy", into(plain.dynatemp_exponent)},
      {"--mirostat", "0|1|2", "", "the version of Mirostat, which replaces the other samplers",
       into(given.mirostat, plain.mirostat.version, {0, 2})},
      {"--mirostat-ent", "X", "", "the surprise that it aims for, in bits",
       into(given.mirostat_tau, plain.mirostat.tau)},
      {"--mirostat-lr", "X", "", "its learning rate", into(given.mirostat_eta, plain.mirostat.eta)},
      {"--adaptive-target", "X", "", "the probability that adaptive_p aims for, if --samplers lists it",
       into(plain.adaptive.target)},
      {"--adaptive-decay", "X", "", "how slowly it forgets", into(plain.adaptive.decay)},
  };
  return {"More samplers", "serve", std::move(flags)};
}

FlagGroup context_flags(ServingOptions& serving) {
  ContextShift& shift = serving.request.shift;
  std::vector<Flag> flags = {
      {"--context-shift / --no-context-shift", "", "_CONTEXT_SHIFT",
       "when a reply fills the context, forget early tokens and go on", into(shift.enabled)},
      {"--keep", "N", "", "how many of the first tokens a shift keeps; -1 for the prompt",
       into(shift.keep, {-1})},
      {"--spm-infill", "", "", "put an infill's suffix before its prefix", into(serving.infill_suffix_first)},
  };
  return {"Context", "serve", std::move(flags)};
}

}  // namespace sluice
