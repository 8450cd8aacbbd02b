#include "engine/grammar/matcher.h"

#include "engine/grammar/masker.h"
#include "engine/grammar/triggers.h"

namespace sluice {

struct Matcher::Shared {
  Shared(const Constraint& constraint, const std::vector<Token>& preserved,
         std::shared_ptr<const grammar::TokenIndex> index)
      : masker(*constraint.grammar, std::move(index), preserved), triggers(constraint, masker) {}

  grammar::Masker masker;
  grammar::Triggers triggers;
};

Matcher::Matcher(const Constraint& constraint, const std::vector<Token>& preserved,
                 std::shared_ptr<const grammar::TokenIndex> index)
    : shared_(std::make_shared<Shared>(constraint, preserved, std::move(index))),
      state_(shared_->triggers.after_prefill(constraint.prefill)) {
  if (state_ == grammar::kDead) throw InputError("the prefilled start of the reply does not fit its grammar");
  if (!state_) free_text_ = constraint.prefill;
}

const TokenMask& Matcher::allowed() {
  return state_ ? shared_->masker.mask(*state_) : shared_->triggers.mask(free_text_);
}

void Matcher::accept(Token token) {
  grammar::Masker& masker = shared_->masker;
  masker.automaton().start_token();
  if (state_) {
    state_ = masker.after(*state_, token);
  } else {
    free_text_ += masker.text_of(token);
    state_ = shared_->triggers.after(free_text_, token);
    if (state_) free_text_.clear();
  }
  if (state_ == grammar::kDead) throw InputError("the reply does not fit its grammar from where that starts");
}

bool Matcher::is_complete() const { return !state_ || shared_->masker.automaton().is_complete(*state_); }

Matcher MatcherFactory::make(const Constraint& constraint, const std::vector<Token>& preserved) {
  std::call_once(indexed_, [&] { index_ = std::make_shared<const grammar::TokenIndex>(*tokenizer_); });
  return {constraint, preserved, index_};
}

}  // namespace sluice
