#include "engine/runner.h"

#include <algorithm>
#include <exception>

#include "engine/error.h"

namespace sluice {

Runner::Runner(Model& model, const EngineOptions& options)
    : model_(&model), clock_(options.clock), scheduler_(options), slots_(options.slots) {
  model.reserve_pages(pages_for(options.pool_tokens));
  publish();
}

void Runner::add(Job job) {
  const Request& request = *job.generation.request();
  job.usage.prompt = static_cast<int>(request.prompt.size());
  scheduler_.add(next_id_, request);
  jobs_.emplace(next_id_++, std::move(job));
}

bool Runner::step() {
  try {
    heed_readers();
    const Plan plan = scheduler_.plan();
    publish();
    if (plan.runs.empty()) return false;
    const double start = clock_();
    if (const std::optional<std::span<float>> logits = run(plan)) {
      commit(plan, *logits, clock_() - start);
    } else {
      scheduler_.abandon(plan);
    }
  } catch (const std::exception& error) {
    while (!scheduler_.running().empty()) end(scheduler_.running().back()->id, Failed{error.what()});
    scheduler_.clear_cache();  // there is no telling what the pages hold
  }
  publish();
  return true;
}

void Runner::fail_all(const std::string& message) {
  while (!jobs_.empty()) end(jobs_.begin()->first, Failed{message});
  publish();
}

EngineStatus Runner::status() const {
  const std::scoped_lock lock(status_mutex_);
  return status_;
}

void Runner::heed_readers() {
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    const auto& [id, job] = *entry;
    if (job.channel->closed()) {
      scheduler_.remove(id);
      entry = jobs_.erase(entry);
    } else {
      scheduler_.set_suspended(id, job.channel->congested());
      ++entry;
    }
  }
}

std::optional<std::span<float>> Runner::run(const Plan& plan) {
  for (const PageCopy& copy : plan.copies) model_->copy_page(copy.from, copy.to);
  return model_->forward(plan.runs, [&] { return should_abandon(plan); });
}

// Everyone in an abandoned step must do it again, so a brief one is finished while anyone wants it.
bool Runner::should_abandon(const Plan& plan) const {
  const auto cancelled = [&](SequenceId id) { return jobs_.at(id).channel->closed(); };
  if (interrupted_) return true;
  return plan.brief ? std::ranges::all_of(plan.sequences, cancelled)
                    : std::ranges::any_of(plan.sequences, cancelled);
}

void Runner::commit(const Plan& plan, std::span<float> logits, double seconds) {
  scheduler_.commit(plan, seconds);
  const auto vocabulary = static_cast<size_t>(model_->vocabulary_size());
  for (size_t i = 0; i < plan.runs.size(); ++i) {
    const std::span<float> rows = logits.first(plan.runs[i].outputs * vocabulary);
    logits = logits.subspan(rows.size());
    const SequenceId id = plan.sequences[i];
    const size_t computed = plan.runs[i].position + plan.runs[i].tokens.size();
    report_on_prompt(id, computed, rows);
    if (computed == scheduler_.sequence(id).tokens.size()) advance(id, rows.last(vocabulary));
  }
}

// `logits` are those of the last few of the `computed` tokens.
void Runner::report_on_prompt(SequenceId id, size_t computed, std::span<const float> logits) {
  const Job& job = jobs_.at(id);
  const Request& request = *job.generation.request();
  if (job.usage.generated > 0 || !(request.report_progress || request.score_prompt)) return;
  Delta delta{.usage = job.usage, .prompt_reached = scheduler_.sequence(id).reached};
  delta.usage.prompt_seconds = clock_() - job.started_at.value_or(0);
  const auto vocabulary = static_cast<size_t>(model_->vocabulary_size());
  for (size_t next = computed - logits.size() / vocabulary + 1;
       next <= computed && next < request.prompt.size(); ++next) {
    delta.prompt_logprobs.push_back(job.generation.score(logits.first(vocabulary), request.prompt[next]));
    logits = logits.subspan(vocabulary);
  }
  outbox_.emplace_back(job.channel, std::move(delta));
}

void Runner::advance(SequenceId id, std::span<float> logits) {
  Job& job = jobs_.at(id);
  const Sequence& sequence = scheduler_.sequence(id);
  const double elapsed = clock_() - job.started_at.value_or(0);
  if (job.usage.generated == 0) job.usage.prompt_seconds = elapsed;
  job.usage.generation_seconds = elapsed - job.usage.prompt_seconds;
  std::optional<Generation::Outcome> outcome;
  try {
    outcome = job.generation.advance(logits, sequence.tokens, job.usage.generation_seconds);
  } catch (const InputError& error) {  // the fault of this request alone
    end(id, Failed{.message = error.what(), .bad_input = true});
    return;
  }
  if (!outcome) {
    const Request& request = *job.generation.request();
    end(id, Failed{.message = "no token can be sampled: each is banned, or the model gave it a logit of NaN",
                   .bad_input = request.constraint.grammar || !request.sampling.logit_bias.empty()});
    return;
  }
  ++job.usage.generated;
  job.has_new_line |= outcome->delta.text.find('\n') != std::string::npos;
  note_progress(sequence);

  if (Delta& delta = outcome->delta; !delta.text.empty() || !delta.tokens.empty()) {
    delta.usage = job.usage;
    outbox_.emplace_back(job.channel, std::move(delta));
  }
  if (std::optional<Finished>& finished = outcome->finished) {
    finished->usage = job.usage;
    finished->slot = sequence.slot.value_or(0);
    end(id, std::move(*finished));
  } else if (outcome->shifted) {
    restart(id, std::move(*outcome->shifted));
  } else {
    scheduler_.append(id, outcome->token);
  }
}

// Cached keys are never moved: the tokens are a new prompt, which keeps the sequence's place in the queue.
void Runner::restart(SequenceId id, std::vector<Token> tokens) {
  Request rest = *jobs_.at(id).generation.request();
  rest.prompt = std::move(tokens);
  rest.score_prompt = false;
  scheduler_.remove(id);
  scheduler_.add(id, rest);
}

void Runner::end(SequenceId id, Event last) {
  outbox_.emplace_back(jobs_.at(id).channel, std::move(last));
  scheduler_.remove(id);
  jobs_.erase(id);
}

void Runner::note_progress(const Sequence& sequence) {
  if (!sequence.slot) return;
  Job& job = jobs_.at(sequence.id);
  if (!job.started_at) job.started_at = clock_();
  if (job.usage.generated == 0) job.usage.cached = sequence.cached;
  const int reached = job.usage.generated == 0 ? sequence.reached : job.usage.prompt;
  slots_[*sequence.slot] = {.busy = true,
                            .task = SlotTask{.id = sequence.id,
                                             .request = job.generation.request(),
                                             .usage = job.usage,
                                             .prompt_computed = reached - job.usage.cached,
                                             .has_new_line = job.has_new_line}};
}

// The status goes first, so that whoever has read a request's last event finds its slot idle.
void Runner::publish() {
  for (SlotStatus& slot : slots_) slot.busy = false;
  for (const Sequence* sequence : scheduler_.running()) note_progress(*sequence);
  {
    const std::scoped_lock lock(status_mutex_);
    status_ = {.slots = slots_,
               .waiting = static_cast<int>(jobs_.size() - scheduler_.running().size()),
               .held_pages = scheduler_.cache().held(),
               .cached_pages = scheduler_.cache().cached()};
  }
  for (auto& [channel, event] : std::exchange(outbox_, {})) channel->send(std::move(event));
}

}  // namespace sluice
