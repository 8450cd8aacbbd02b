// A runner on a fake model and a fake clock, stepped by hand, with clients that collect their events.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "engine/runner.h"
#include "tests/unit/engine/fake_model.h"

namespace sluice {

// Tokens that look like no other seed's, from the first on.
inline std::vector<Token> prompt_of(int length, int seed) {
  std::mt19937 random(seed);
  std::vector<Token> tokens{seed % 256};
  while (std::ssize(tokens) < length) tokens.push_back(static_cast<Token>(random() % 256));
  return tokens;
}

inline std::vector<Token> joined(std::vector<Token> first, const std::vector<Token>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Request request_for(std::vector<Token> prompt, int max_tokens) {
  return {.prompt = std::move(prompt), .sampling = {.ignore_eos = true, .seed = 1}, .max_tokens = max_tokens};
}

// A request's events, added up.
struct Answer {
  std::string text;
  std::vector<Token> tokens;
  std::vector<Delta> deltas;
  std::optional<Finished> finished;
  std::optional<Failed> failed;

  bool ended() const { return finished || failed; }

  void add(const Event& event) {
    if (ended()) throw std::logic_error("an event came after the last");
    if (const auto* last = std::get_if<Finished>(&event)) finished = *last;
    if (const auto* last = std::get_if<Failed>(&event)) failed = *last;
    if (const auto* delta = std::get_if<Delta>(&event)) {
      text += delta->text;
      tokens = joined(std::move(tokens), delta->tokens);
      deltas.push_back(*delta);
    }
  }
};

struct Client : Answer {
  std::shared_ptr<const Request> request;
  std::shared_ptr<Channel> channel;
  bool reading = true;

  void cancel() const { channel->send(Failed{"cancelled"}); }
  Usage usage() const { return finished.value().usage; }
};

struct Rig {
  explicit Rig(EngineOptions engine_options = {}) : options(std::move(engine_options)) {
    options.clock = [this] { return model.now; };
    runner = std::make_unique<Runner>(model, options);
  }

  Client& submit(Request request) {
    Client& client = clients.emplace_back();
    client.request = std::make_shared<const Request>(std::move(request));
    client.channel = std::make_shared<Channel>(options.unread_events, [] {});
    runner->add({.generation = Generation(client.request, byte_tokenizer(), options.context_tokens()),
                 .channel = client.channel});
    return client;
  }

  // Returns whether there was work, or anything to read.
  bool step() {
    bool active = runner->step();
    for (Client& client : clients) {
      while (client.reading && !client.ended()) {
        const std::optional<Event> event = client.channel->receive({});
        if (!event) break;
        client.add(*event);
        active = true;
      }
    }
    return active;
  }

  void run_until_idle() {
    for (int steps = 0; step(); ++steps) {
      if (steps > 100'000) throw std::logic_error("the runner never rests");
    }
  }

  Client& run(Request request) {
    Client& client = submit(std::move(request));
    run_until_idle();
    return client;
  }

  // How long each step takes until the client has its first token.
  std::vector<double> steps_until_first_token(const Client& client) {
    std::vector<double> seconds;
    while (client.deltas.empty()) {
      const double start = model.now;
      if (!step()) throw std::logic_error("the client got nothing");
      seconds.push_back(model.now - start);
    }
    return seconds;
  }

  std::vector<Token> expected(const Client& client) const {
    return answer_alone(*client.request, options.context_tokens());
  }

  bool all_correct() const {
    return std::ranges::all_of(
        clients, [&](const Client& client) { return client.finished && client.tokens == expected(client); });
  }

  EngineOptions options;
  FakeModel model;
  std::unique_ptr<Runner> runner;
  std::deque<Client> clients;
};

}  // namespace sluice
