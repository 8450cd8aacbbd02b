// Runs a request on the engine and answers it, whole or as a stream, for every dialect.
//
// A client that hangs up cancels its request within a few hundredths of a second, even if nothing is
// being sent to it. Whatever the engine refuses is refused before any stream starts.
#pragma once

#include <memory>
#include <string>

#include "server/api/call.h"
#include "server/http/error.h"

namespace sluice {

struct Reply {
  Delta output;  // every delta, joined
  Finished finished;
};

// How a dialect spells one answer. A stream is opening, deltas and heartbeats, then closing or
// failure. Each gives whole frames, or nothing.
class ReplyWriter {
 public:
  virtual ~ReplyWriter() = default;

  virtual std::string whole(const Reply& reply) = 0;

  virtual std::string opening() { return ""; }
  virtual std::string delta(const Delta& delta) = 0;
  virtual std::string heartbeat() = 0;
  virtual std::string closing(const Reply& reply) = 0;
  virtual std::string failure(const HttpError& error) = 0;
};

// What a dialect reads from a request.
struct Order {
  Request request;
  std::string prompt_field;  // blamed if the prompt is too long
  bool stream = false;
  bool prompt_only = false;  // compute the prompt, and answer with no tokens
  std::unique_ptr<ReplyWriter> writer;
};

HttpResponse generate(const Call& call, Order order);

}  // namespace sluice
