#include "engine/scheduling/scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

namespace sluice {
namespace {

// Prompts advance by this many rows a step, however slow that makes it.
constexpr int kLeastPromptRows = 8;

// The prompt with least left goes first, but on one step in this many the oldest does.
constexpr int kOldestPromptPeriod = 4;

// A row of logits can take half a megabyte, so scored prompts get only this many a step.
constexpr int kMostScoredRows = 64;

int pages_lacking(const Sequence& sequence) {
  return pages_for(static_cast<int>(sequence.tokens.size())) - static_cast<int>(sequence.path.pages.size());
}

void count_cached_tokens(Sequence& sequence) {
  const int gained = std::max(0, sequence.path.length - sequence.reached);
  sequence.cached += gained;
  sequence.reached += gained;
}

}  // namespace

std::string Prefix::page_domain() const {
  std::string domain;
  for (const auto [adapter, scale] : adapters) domain += fmt::format("{}*{} ", adapter, scale);
  return domain + "/" + cache_domain;
}

Prefix Sequence::whole_pages(int length) const {
  return {cache_domain, adapters, {tokens.begin(), tokens.begin() + length / kPageTokens * kPageTokens}};
}

Scheduler::Scheduler(const EngineOptions& options)
    : batch_rows_(options.batch_rows),
      step_seconds_(options.step_seconds),
      cache_(pages_for(options.pool_tokens)),
      slot_busy_(options.slots) {}

void Scheduler::add(SequenceId id, const Request& request) {
  Sequence& sequence = sequences_[id];
  sequence.id = id;
  sequence.tokens = request.prompt;
  // Later choices share the first one's prompt in any case.
  sequence.use_cache = (request.cache_prompt || request.sampling.choice > 0) && !request.score_prompt;
  sequence.use_archive = request.cache_prompt && !request.score_prompt;
  sequence.scored = request.score_prompt;
  sequence.cache_domain = request.cache_domain;
  sequence.adapters = request.adapters;
  sequence.path.domain = Prefix{request.cache_domain, request.adapters}.page_domain();
  if (request.slot) sequence.wanted_slot = *request.slot % static_cast<int>(slot_busy_.size());
}

void Scheduler::remove(SequenceId id) {
  Sequence& sequence = sequences_.at(id);
  if (sequence.slot) {
    sequence.tokens.resize(sequence.path.length);
    slot_contents_[{*sequence.slot, sequence.cache_domain}] = {
        sequence.cache_domain, std::move(sequence.adapters), std::move(sequence.tokens)};
  }
  pause(sequence);
  sequences_.erase(id);
}

Prefix* Scheduler::idle_slot(int slot, const std::string& cache_domain) {
  slot %= static_cast<int>(slot_busy_.size());
  const bool busy = std::ranges::any_of(running_, [&](const Sequence* sequence) {
    return sequence->slot == slot && sequence->cache_domain == cache_domain;
  });
  if (busy) return nullptr;
  return &slot_contents_.try_emplace({slot, cache_domain}, Prefix{cache_domain}).first->second;
}

void Scheduler::set_archive(PageArchive* archive) {
  archive_ = archive;
  for (Sequence* sequence : running_) sequence->fetching = false;
}

void Scheduler::set_suspended(SequenceId id, bool suspended) {
  Sequence& sequence = sequences_.at(id);
  sequence.suspended = suspended;
  if (suspended) pause(sequence);
}

Plan Scheduler::plan() {
  for (Sequence* sequence : running_) sequence->known = cache_.follow(sequence->path, sequence->reusable());
  while (pages_promised() > cache_.available()) pause(*running_.back());
  admit_waiting();

  Plan plan;
  for (Sequence* sequence : running_) {
    count_cached_tokens(*sequence);
    if (sequence->pending() == 1 && !sequence->fetching) add_run(plan, *sequence, 1);
  }
  // Only long steps are abandoned, so a brief one after each keeps cancellations from stopping everyone.
  // Pages from the archive arrive only between steps.
  plan.brief = !plan.runs.empty() || abandoned_ || std::ranges::any_of(running_, &Sequence::fetching);
  add_prompt_chunks(plan);
  return plan;
}

void Scheduler::commit(const Plan& plan, double seconds) {
  for (size_t i = 0; i < plan.runs.size(); ++i) {
    Sequence& sequence = sequences_.at(plan.sequences[i]);
    const size_t length = plan.runs[i].position + plan.runs[i].tokens.size();
    cache_.commit(sequence.path, std::span(sequence.tokens).first(length));
    sequence.reached = std::max(sequence.reached, sequence.path.length);
    keep_new_pages(sequence);
  }
  // A step of few rows is bound by reading the weights, and says little about the cost of a row.
  if (plan.prompt_rows >= kLeastPromptRows) timer_.record(plan.load, seconds);
  abandoned_ = false;
  ++steps_;
}

void Scheduler::abandon(const Plan& plan) {
  for (const SequenceId id : plan.sequences) cache_.trim(sequences_.at(id).path);
  abandoned_ = true;
}

void Scheduler::append(SequenceId id, Token token) { sequences_.at(id).tokens.push_back(token); }

void Scheduler::admit_waiting() {
  for (auto& [id, sequence] : sequences_) {
    if (running_.size() == slot_busy_.size()) return;
    if (sequence.slot || sequence.suspended) continue;
    const std::optional<int> slot = free_slot_for(sequence);
    if (!slot) continue;
    sequence.known = cache_.follow(sequence.path, sequence.reusable());
    if (pages_promised() + pages_lacking(sequence) > cache_.available()) {
      cache_.release(sequence.path);
      return;  // if smaller ones could overtake it, it might wait for ever
    }
    sequence.slot = slot;
    slot_busy_[*slot] = true;
    running_.insert(std::ranges::upper_bound(running_, id, {}, &Sequence::id), &sequence);
    fetch_missing_pages(sequence);
  }
}

std::optional<int> Scheduler::free_slot_for(const Sequence& sequence) const {
  if (sequence.wanted_slot) return slot_busy_[*sequence.wanted_slot] ? std::nullopt : sequence.wanted_slot;
  return static_cast<int>(std::find(slot_busy_.begin(), slot_busy_.end(), false) - slot_busy_.begin());
}

void Scheduler::pause(Sequence& sequence) {
  if (!sequence.slot) return;
  cache_.release(sequence.path);
  slot_busy_[*sequence.slot] = false;
  sequence.slot.reset();
  sequence.fetching = false;
  std::erase(running_, &sequence);
}

int Scheduler::pages_promised() const {
  int pages = 0;
  for (const Sequence* sequence : running_) pages += pages_lacking(*sequence);
  return pages;
}

void Scheduler::fetch_missing_pages(Sequence& sequence) {
  if (archive_ == nullptr || !sequence.use_archive) return;
  Prefix prefix = sequence.whole_pages(static_cast<int>(sequence.tokens.size()));
  if (sequence.known + 1 >= std::ssize(prefix.tokens)) return;
  sequence.fetching = true;
  archive_->fetch(sequence.id, std::move(prefix), sequence.path.length / kPageTokens);
}

void Scheduler::keep_new_pages(Sequence& sequence) {
  const int pages = sequence.path.length / kPageTokens;
  if (archive_ == nullptr || !sequence.use_archive || pages <= sequence.kept_pages) return;
  sequence.kept_pages = pages;
  archive_->keep(sequence.whole_pages(sequence.path.length));
}

std::vector<Sequence*> Scheduler::prompts_in_turn() const {
  std::vector<Sequence*> prompts;
  std::ranges::copy_if(running_, std::back_inserter(prompts), [](const Sequence* sequence) {
    return sequence->pending() > 1 && !sequence->fetching;
  });
  const bool oldest_first = !prompts.empty() && steps_ % kOldestPromptPeriod == kOldestPromptPeriod - 1;
  std::ranges::stable_sort(std::span(prompts).subspan(oldest_first ? 1 : 0), {}, &Sequence::pending);
  return prompts;
}

void Scheduler::add_prompt_chunks(Plan& plan) {
  bool timed = plan.brief;
  for (Sequence* sequence : prompts_in_turn()) {
    if (computes_next_token_of(plan, *sequence)) continue;  // it will be in the cache a step from now
    int rows = std::min(sequence->pending(), batch_rows_ - plan.prompt_rows);
    if (sequence->scored) rows = std::min(rows, kMostScoredRows - plan.scored_rows);
    if (rows == 0) continue;
    if (timed) {
      const int affordable = timer_.rows_within(step_seconds_, plan.load, sequence->known, rows);
      rows = std::min(rows, std::max(affordable, kLeastPromptRows - plan.prompt_rows));
    }
    if (rows == 0) return;
    add_run(plan, *sequence, rows);
    plan.prompt_rows += rows;
    if (sequence->scored) plan.scored_rows += rows;
    timed = timed || rows == sequence->pending();  // someone now waits on this step for a first token
  }
}

// Sequences with a common prefix follow each other through the cache, so they are at the same position.
bool Scheduler::computes_next_token_of(const Plan& plan, const Sequence& sequence) const {
  if (sequence.known >= std::ssize(sequence.reusable())) return false;
  const auto wanted = sequence.reusable().first(sequence.known + 1);
  for (size_t i = 0; i < plan.runs.size(); ++i) {
    if (plan.runs[i].position != sequence.known) continue;
    const Sequence& other = sequences_.at(plan.sequences[i]);
    if (other.path.domain != sequence.path.domain) continue;
    if (std::equal(wanted.begin(), wanted.end(), other.tokens.begin())) return true;
  }
  return false;
}

void Scheduler::add_run(Plan& plan, Sequence& sequence, int rows) {
  PagePath& path = sequence.path;
  if (const auto copy = cache_.fork(path, sequence.reusable())) plan.copies.push_back(*copy);
  count_cached_tokens(sequence);
  // The path ends short of `known` if an earlier run of this plan evicted the page to be copied.
  const int end = path.length + rows;
  cache_.reserve(path, end);
  const int first_output = sequence.scored ? sequence.reached : static_cast<int>(sequence.tokens.size()) - 1;
  plan.runs.push_back({.tokens = std::span(sequence.tokens).subspan(path.length, rows),
                       .position = path.length,
                       .pages = path.pages,
                       .outputs = std::max(0, end - first_output),
                       .adapters = sequence.adapters});
  plan.sequences.push_back(sequence.id);
  plan.load = plan.load.with(path.length, rows);
}

}  // namespace sluice
