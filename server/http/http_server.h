// The listening socket and its connections, one thread each. Knows nothing of routes or JSON.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "server/http/error.h"
#include "server/http/message.h"

namespace sluice {

inline constexpr size_t kMaxBodyBytes = size_t{32} << 20;
// Further connections wait in the listen queue.
inline constexpr int kMaxConnections = 4096;

struct ListenOptions {
  std::string host = "127.0.0.1";
  int port = 8080;             // 0 takes any free one
  int timeout_seconds = 3600;  // how long a client may leave a reply unread
};

// Called from many threads at once.
class HttpHandler {
 public:
  virtual ~HttpHandler() = default;

  virtual HttpResponse respond(const HttpRequest& request) const = 0;
  // The response to a request that is not valid HTTP, and may lack even a path.
  virtual HttpResponse refuse(const HttpRequest& request, const HttpError& error) const = 0;
};

class HttpServer {
 public:
  // Binds and starts answering. Throws InputError if the address cannot be had.
  HttpServer(const ListenOptions& options, const HttpHandler& handler);
  // Stops accepting, and waits for the open connections to end.
  ~HttpServer();

  // Such as "http://127.0.0.1:8080".
  std::string url() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace sluice
