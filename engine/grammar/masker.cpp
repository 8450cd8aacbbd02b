#include "engine/grammar/masker.h"

#include <algorithm>

namespace sluice::grammar {
namespace {

constexpr size_t kMostCachedMasks = 128;

}  // namespace

Masker::Masker(const Grammar& grammar, std::shared_ptr<const TokenIndex> index, std::vector<Token> preserved)
    : rules_(grammar.rules()),
      automaton_(rules_, rules_.root),
      index_(std::move(index)),
      preserved_(std::move(preserved)),
      path_(index_->longest_piece + 1) {
  std::erase_if(preserved_,
                [&](Token token) { return index_->is_text(token) || tokenizer().piece(token).empty(); });
  sort_unique(preserved_);
}

std::string_view Masker::text_of(Token token) const {
  return index_->is_text(token) || std::ranges::binary_search(preserved_, token) ? tokenizer().piece(token)
                                                                                 : "";
}

State Masker::after(State state, Token token) {
  if (!tokenizer().ends_generation(token)) return automaton_.after_token(state, token, text_of(token));
  // Such a token is the last: it follows a whole match, or the grammar names it as the end of one.
  if (automaton_.is_complete(state)) return state;
  const State next = automaton_.after_token(state, token, text_of(token), /*only_by_name=*/true);
  return automaton_.is_complete(next) ? next : kDead;
}

const TokenMask& Masker::mask(State state) {
  // So a long string with a bound on its length has one mask, not one for each length.
  state = automaton_.within(state, index_->longest_piece);
  if (const auto cached = masks_.find(state); cached != masks_.end()) return cached->second;
  if (masks_.size() >= kMostCachedMasks) {
    masks_.clear();
    successors_.clear();
  }
  return masks_.emplace(state, compute_mask(state)).first->second;
}

TokenMask Masker::compute_mask(State state) {
  const Reach reach = plain_reach(state);
  TokenMask mask = index_->plain_up_to[reach.length];
  if (reach.length < kAnyLength && !reach.no_more) walk(index_->plain, state, reach.length, mask);
  walk(index_->others, state, 0, mask);
  add_special_tokens(state, mask);
  return mask;
}

void Masker::add_special_tokens(State state, TokenMask& mask) {
  const std::vector<const Rule*> awaited = automaton_.awaited_tokens(state);
  const auto decide = [&](Token token) {
    if (token >= 0 && token < tokenizer().size()) mask.set(token, after(state, token) != kDead);
  };
  if (std::ranges::any_of(awaited, [](const Rule* rule) { return rule->kind == Rule::Kind::token_except; })) {
    mask = TokenMask(tokenizer().size(), true);
  }
  for (const Rule* rule : awaited) decide(rule->token);
  for (const Token token : preserved_) decide(token);
  for (const Token token : tokenizer().end_tokens()) decide(token);
}

void Masker::walk(const Trie& trie, State state, int admitted_length, TokenMask& mask) {
  path_[0] = state;
  for (size_t index = 0; index < trie.size();) {
    const TrieNode& node = trie[index];
    const State next = node.longest > admitted_length ? automaton_.next(path_[node.depth], node.byte) : kDead;
    if (next == kDead) {
      index = node.end;
      continue;
    }
    path_[node.depth + 1] = next;
    if (node.token >= 0) mask.allow(node.token);
    ++index;
  }
}

// Follows all plain texts at once, a character at a time, until one of them dies.
Masker::Reach Masker::plain_reach(State state) {
  constexpr uint8_t kRareByte = 0xF1;  // starts only unassigned characters, so most states fail at once
  constexpr size_t kMostStates = 128;  // beyond which the walk is cheaper
  if (automaton_.next(state, kRareByte) == kDead) return {};

  std::vector<State> level = {state};
  std::vector<State> seen;
  bool follows_all = true;
  for (int length = 0;; ++length) {
    const auto is_settled = [&](State one) {
      return std::ranges::find(seen, one) != seen.end() || automaton_.is_open_ended(one);
    };
    if (std::erase_if(level, is_settled) > 0) follows_all = false;
    if (level.empty()) return {.length = kAnyLength};
    if (length + 1 == kAnyLength || seen.size() + level.size() > kMostStates) return {.length = length};

    std::vector<State> next;
    for (const State one : level) std::ranges::copy(plain_successors(one), std::back_inserter(next));
    sort_unique(next);
    if (next.front() == kDead) return {.length = length, .no_more = follows_all && next.size() == 1};
    seen.insert(seen.end(), level.begin(), level.end());
    level = std::move(next);
  }
}

// The states after one plain character, kDead too.
const std::vector<State>& Masker::plain_successors(State state) {
  std::vector<State>& successors = successors_[state];
  if (!successors.empty()) return successors;
  std::vector<State> sources;
  std::vector<State> targets;
  for (const Spelling& spelling : plain_spellings()) {
    targets = {state};
    for (const ByteRun run : spelling) {
      sources.swap(targets);
      targets.clear();
      for (const State source : sources) {
        for (int byte = run.first; byte <= run.last; ++byte) {
          const State target = automaton_.next(source, byte);
          if (targets.empty() || targets.back() != target) targets.push_back(target);
        }
      }
      sort_unique(targets);
    }
    successors.insert(successors.end(), targets.begin(), targets.end());
  }
  sort_unique(successors);
  return successors;
}

}  // namespace sluice::grammar
