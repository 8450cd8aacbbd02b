// Runs a request on the engine and answers it, whole or as a stream, for every dialect.
//
// A client that hangs up cancels its request within a few hundredths of a second, even if nothing is
// being sent to it. Whatever the engine refuses is refused before any stream starts.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/api/call.h"
#include "server/http/error.h"

namespace sluice {

// One choice.
struct Reply {
  Delta output;  // every delta, joined
  Finished finished;
};

struct Replies {
  std::vector<Reply> choices;  // by index: all of the first prompt's, then all of the next one's
  Usage usage;                 // over all of them, with each prompt counted once
};

// How a dialect spells an answer. A stream is opening; then for each choice progress, deltas and finish,
// mixed with those of other choices and with heartbeats; then closing or failure. Each gives whole
// frames, or nothing. Where a dialect has only one choice, `index` is 0.
class ReplyWriter {
 public:
  virtual ~ReplyWriter() = default;

  // Sees each delta of a choice first, streamed or not. A stop string that it returns ends the choice there.
  virtual std::optional<std::string> inspect(int /*index*/, const Delta& /*delta*/) { return std::nullopt; }

  virtual std::string whole(const Replies& replies) = 0;

  virtual std::string opening() { return ""; }
  // Only if the request asks for it. The delta has `prompt_reached`.
  virtual std::string progress(int /*index*/, const Delta& /*delta*/) { return ""; }
  // Only if the prompt is scored: once, before the choice's first delta.
  virtual std::string scores(int /*index*/, const std::vector<Logprobs>& /*prompt*/) { return ""; }
  virtual std::string delta(int index, const Delta& delta) = 0;
  virtual std::string finish(int /*index*/, const Reply& /*reply*/) { return ""; }
  virtual std::string heartbeat() = 0;
  virtual std::string closing(const Replies& replies) = 0;
  virtual std::string failure(const HttpError& error) = 0;
};

// What a dialect reads from a request.
struct Order {
  Request request;
  std::vector<std::vector<Token>> batch;  // prompts to answer in place of the request's, if any
  int choices = 1;                        // for each prompt; they share its computing
  std::string prompt_field;               // blamed if the prompt is too long
  bool stream = false;
  std::string stream_type = "text/event-stream";
  std::optional<float> heartbeat_seconds;  // in place of the server's
  bool prompt_only = false;                // compute the prompt, and answer with no tokens
  std::unique_ptr<ReplyWriter> writer;
};

HttpResponse generate(const Call& call, Order order);

}  // namespace sluice
