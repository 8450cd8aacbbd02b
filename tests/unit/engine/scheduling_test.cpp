// Who runs when, and for how long, on a clock that the fake model moves.
#include <numeric>

#include "tests/unit/engine/rig.h"
#include "tests/unit/support/catch.h"

namespace sluice {
namespace {

Client& start_stream(Rig& rig, int prompt_tokens = 20) {
  Client& stream = rig.submit(request_for(prompt_of(prompt_tokens, 200), 3000));
  rig.steps_until_first_token(stream);
  return stream;
}

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

int generated_in_first_slot(const Rig& rig) { return rig.runner->status().slots[0].task->usage.generated; }

}  // namespace

TEST_CASE("a prompt alone goes in whole batches") {
  Rig rig;
  const Client& client = rig.submit(request_for(prompt_of(1000, 1), 4));
  const std::vector<double> steps = rig.steps_until_first_token(client);
  const double first_token_at = rig.model.now;
  CHECK(steps.size() == 4);
  rig.run_until_idle();
  CHECK(client.usage().prompt_seconds == first_token_at);
  CHECK(client.usage().generation_seconds == rig.model.now - first_token_at);
}

TEST_CASE("a stream gets a token every step, and steps stay near the target, during a long prompt") {
  Rig rig({.pool_tokens = 16384});
  rig.model.row_seconds = GENERATE(0.001, 0.006);
  start_stream(rig, GENERATE(2, 100));
  const int before = generated_in_first_slot(rig);
  const std::vector<double> steps =
      rig.steps_until_first_token(rig.submit(request_for(prompt_of(6000, 1), 1)));
  CHECK(generated_in_first_slot(rig) - before == std::ssize(steps));
  CHECK(std::ranges::max(steps) < 0.15);
  CHECK(mean_of(steps) > 0.1);
}

TEST_CASE("timings from one depth do not make long steps at another") {
  Rig rig({.pool_tokens = 16384});
  rig.run(request_for(prompt_of(6000, 1), 1));
  start_stream(rig, 2);
  for (const Request& request : {request_for(prompt_of(500, 2), 1), request_for(prompt_of(6500, 1), 1)}) {
    CHECK(std::ranges::max(rig.steps_until_first_token(rig.submit(request))) < 0.15);
  }
}

TEST_CASE("step sizes ignore freak timings and follow lasting ones") {
  StepTimer timer;
  const StepLoad load = StepLoad().with(0, 20);
  const auto rows = [&] { return timer.rows_within(0.1001, {}, 0, 256); };
  CHECK(rows() == 0);
  for (const double seconds : {0.1, 0.1, 5.0, 0.1, 0.0001}) timer.record(load, seconds);
  CHECK(rows() == 20);
  for (int i = 0; i < 3; ++i) timer.record(load, 0.2);
  CHECK(rows() == 10);
}

TEST_CASE("prompts advance even when decoding alone overruns the target") {
  Rig rig;
  rig.model.row_seconds = 1;
  start_stream(rig);
  CHECK(rig.steps_until_first_token(rig.submit(request_for(prompt_of(80, 1), 1))).size() == 10);
}

TEST_CASE("a short prompt overtakes a long one, which a flood of short ones cannot starve") {
  Rig rig;
  const Client& long_one = rig.submit(request_for(prompt_of(2000, 0), 1));
  rig.step();
  const std::vector<double> wait = rig.steps_until_first_token(rig.submit(request_for(prompt_of(15, 1), 1)));
  REQUIRE(wait.size() == 1);
  CHECK(wait[0] < 0.15);

  for (int i = 2; i < 42; ++i) {
    rig.submit(request_for(prompt_of(300, i), 1));
    rig.step();
  }
  CHECK(long_one.finished);
}

TEST_CASE("a cancellation does not throw away a brief step that others want") {
  Rig rig;
  const Client& stream = start_stream(rig);
  const Client& other = rig.submit(request_for(prompt_of(500, 1), 1));
  rig.model.during_forward = [&](const auto&) { other.cancel(); };
  rig.step();
  CHECK(rig.model.abandoned_steps == 0);
  rig.model.during_forward = [&](const auto&) { stream.cancel(); };
  rig.step();
  CHECK(rig.model.abandoned_steps == 1);
}

TEST_CASE("a cancellation in every step cannot stop a prompt") {
  Rig rig;
  const Client& patient = rig.submit(request_for(prompt_of(100, 0), 2));
  rig.model.during_forward = [&](const auto&) { rig.clients.back().cancel(); };
  for (int i = 1; i < 200 && !patient.ended(); ++i) {
    rig.submit(request_for(prompt_of(3, i), 1));
    rig.step();
  }
  CHECK(rig.model.abandoned_steps > 0);
  CHECK(patient.tokens == rig.expected(patient));
}

TEST_CASE("when pages run out the youngest is paused, and each may still use the whole context") {
  Rig rig({.pool_tokens = 256});
  for (int i = 0; i < 3; ++i) rig.submit(request_for(prompt_of(20, i), 1000));
  rig.step();
  CHECK(rig.runner->status().waiting == 0);
  for (int step = 1; step < 236; ++step) rig.step();
  CHECK(rig.clients[0].finished);
  CHECK(rig.runner->status().waiting == 2);
  rig.run_until_idle();
  for (const Client& client : rig.clients) {
    CHECK(client.finished->reason == FinishReason::context_full);
    CHECK(client.usage().generated == 236);
    CHECK(client.usage().cached == 0);
  }
  CHECK(rig.all_correct());
}

TEST_CASE("small requests cannot keep a large one waiting for pages") {
  Rig rig({.pool_tokens = 256});
  rig.submit(request_for(prompt_of(10, 0), 10));
  const Client& large = rig.submit(request_for(prompt_of(250, 1), 1));
  for (int i = 2; i < 14; ++i) {
    rig.submit(request_for(prompt_of(10, i), 10));
    rig.step();
  }
  CHECK(large.finished);
}

TEST_CASE("a slow reader pauses only its own sequence, and gives up its slot and pages") {
  Rig rig({.pool_tokens = 128, .slots = 1, .unread_events = 4});
  Client& slow = rig.submit(request_for(prompt_of(70, 1), 40));
  slow.reading = false;
  CHECK(rig.run(request_for(prompt_of(100, 2), 20)).finished);
  CHECK(rig.model.outputs == 4 + 20);
  slow.reading = true;
  rig.run_until_idle();
  CHECK(rig.all_correct());
}

TEST_CASE("slots cap how many run, and a request can wait for a certain one") {
  Rig rig({.slots = 2});
  Request pinned = request_for(prompt_of(10, 1), 5);
  pinned.slot = 3;
  const Client& first = rig.submit(pinned);
  const Client& second = rig.submit(pinned);
  const Client& unpinned = rig.submit(request_for(prompt_of(10, 2), 5));
  rig.submit(request_for(prompt_of(10, 3), 5));
  rig.step();

  const EngineStatus busy = rig.runner->status();
  CHECK(busy.waiting == 2);
  CHECK((busy.slots[0].busy && busy.slots[1].busy));
  CHECK(busy.slots[0].task->id == 2);
  CHECK(busy.slots[1].task->prompt_computed == 10);

  rig.run_until_idle();
  CHECK(first.finished->slot == 1);
  CHECK(second.finished->slot == 1);
  CHECK(unpinned.finished->slot == 0);
  const SlotStatus idle = rig.runner->status().slots[1];
  CHECK_FALSE(idle.busy);
  CHECK(idle.task->usage.generated == 5);
}

TEST_CASE("a model that throws fails the running requests, and the next get right answers") {
  Rig rig({.slots = 1});
  rig.run(request_for(prompt_of(50, 1), 1));
  const Client& running = rig.submit(request_for(prompt_of(40, 1), 5));
  const Client& queued = rig.submit(request_for(joined(prompt_of(40, 1), {kControlToken}), 5));
  const auto fault = [](const auto&...) { throw std::runtime_error("out of memory"); };
  SECTION("in a step") { rig.model.during_forward = fault; }
  SECTION("in a copy") { rig.model.during_copy = fault; }
  rig.step();
  CHECK(running.failed->message == "out of memory");
  CHECK(rig.runner->status().cached_pages == 0);
  rig.model.during_forward = nullptr;
  rig.model.during_copy = nullptr;
  rig.run_until_idle();
  CHECK(queued.tokens == rig.expected(queued));
}

}  // namespace sluice
