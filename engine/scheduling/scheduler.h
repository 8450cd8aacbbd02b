// Decides which tokens each step computes, and in which pages. It never sees a tensor.
//
// A sequence simply has tokens that are not computed yet: one while it decodes, many while it reads a
// prompt. It runs, in a slot, only while there are pages for all the tokens that it has so far, so no
// plan can run out. When growth breaks that promise the youngest is paused: its pages go to the cache
// and it waits, ahead of all that came after it, to take back or recompute them.
//
// With an archive, a sequence that starts without some whole pages first waits, in its slot, for those that
// the archive has. They reach it through the cache, as if another sequence had computed them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/model/model.h"
#include "engine/options.h"
#include "engine/request.h"
#include "engine/scheduling/prefix.h"
#include "engine/scheduling/prefix_cache.h"
#include "engine/scheduling/step_timer.h"

namespace sluice {

struct Sequence {
  SequenceId id = 0;
  std::vector<Token> tokens{};  // the prompt, and then the answer so far
  bool use_cache = true;
  bool use_archive = true;
  bool scored = false;  // every token needs logits, once
  std::optional<int> wanted_slot{};
  std::string cache_domain{};
  std::vector<AdapterScale> adapters{};

  bool suspended = false;
  std::optional<int> slot{};  // while it runs
  bool fetching = false;      // it waits for the archive
  int kept_pages = 0;         // how many the archive has been told of
  PagePath path{};
  int known = 0;    // tokens that need no computing, as of this plan: the path's, and any it can copy
  int reached = 0;  // the longest that the path has been
  int cached = 0;   // how much of `reached` came from the cache

  // As much of the first `length` tokens as fills whole pages.
  Prefix whole_pages(int length) const;
  int pending() const { return static_cast<int>(tokens.size()) - known; }
  // The tokens that may come from the cache. Never the last, whose logits are wanted.
  std::span<const Token> reusable() const {
    return std::span(tokens).first(use_cache ? tokens.size() - 1 : reached);
  }
};

// One step. Its spans last until the scheduler is next changed.
struct Plan {
  std::vector<PageCopy> copies;  // to make first, in this order, even if the step is then abandoned
  std::vector<TokenRun> runs;
  std::vector<SequenceId> sequences;  // of each run
  StepLoad load;
  int prompt_rows = 0;
  int scored_rows = 0;  // of those
  bool brief = false;   // meant to take no more than EngineOptions::step_seconds
};

class Scheduler {
 public:
  explicit Scheduler(const EngineOptions& options);

  // The prompt, like the whole sequence later, must fit in the pool.
  void add(SequenceId id, const Request& request);
  void remove(SequenceId id);
  // A suspended sequence gives up its slot and its pages, so that it is in nobody's way.
  void set_suspended(SequenceId id, bool suspended);

  // Has no runs only if nothing can run. Any other plan must be committed or abandoned.
  Plan plan();
  // Each sequence whose run reached its last token must then be appended to or removed.
  void commit(const Plan& plan, double seconds);
  void abandon(const Plan& plan);
  void append(SequenceId id, Token token);

  void clear_cache() { cache_.clear(); }
  // What was computed for the last sequence of a cache domain that ended in a slot, modulo their count. The
  // pages may since have been evicted. Null while the slot runs a sequence of that domain.
  Prefix* idle_slot(int slot, const std::string& cache_domain);
  // Between steps, for what holds no page.
  PrefixCache& cache() { return cache_; }

  // Null for none. Ends every fetch.
  void set_archive(PageArchive* archive);
  bool is_fetching(SequenceId id) const { return sequences_.contains(id) && sequence(id).fetching; }
  void end_fetch(SequenceId id) { sequences_.at(id).fetching = false; }

  const Sequence& sequence(SequenceId id) const { return sequences_.at(id); }
  std::span<const Sequence* const> running() const { return running_; }
  const PrefixCache& cache() const { return cache_; }

 private:
  void admit_waiting();
  std::optional<int> free_slot_for(const Sequence& sequence) const;
  void pause(Sequence& sequence);
  int pages_promised() const;
  void fetch_missing_pages(Sequence& sequence);
  void keep_new_pages(Sequence& sequence);

  std::vector<Sequence*> prompts_in_turn() const;
  void add_prompt_chunks(Plan& plan);
  bool computes_next_token_of(const Plan& plan, const Sequence& sequence) const;
  void add_run(Plan& plan, Sequence& sequence, int rows);

  int batch_rows_;
  double step_seconds_;
  PrefixCache cache_;
  PageArchive* archive_ = nullptr;
  StepTimer timer_;
  std::map<SequenceId, Sequence> sequences_;
  std::vector<Sequence*> running_;  // oldest first
  std::vector<bool> slot_busy_;
  std::map<std::pair<int, std::string>, Prefix> slot_contents_;  // by slot and cache domain
  int64_t steps_ = 0;
  bool abandoned_ = false;  // the last step was
};

}  // namespace sluice
