// The only file that includes cpp-httplib, which is slow to compile.
#include "server/http/http_server.h"

// A burst of clients must not overflow the listen queue, whose default length is 5.
#define CPPHTTPLIB_LISTEN_BACKLOG SOMAXCONN
// An idle connection wakes this often to see if the server has stopped. Its next request wakes it at once.
#define CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND 250000
#include <httplib.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <limits>
#include <mutex>
#include <shared_mutex>
#include <system_error>
#include <thread>

#include "engine/error.h"
#include "server/text.h"

namespace sluice {
namespace {

// Longer than common clients and proxies keep an idle connection, so that they are the ones to close it.
constexpr int kIdleSeconds = 75;
// The longest silence in the middle of a request.
constexpr int kReadSeconds = 60;
// nginx's status for it; only the log sees it.
constexpr int kClientClosedRequest = 499;

// Gives every connection a thread at once. The library's own pool grows only when no thread looks
// idle, so a burst can leave a connection queued behind streams that last for minutes.
class ThreadPerConnection : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> serve_connection) override {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [&] { return open_ < kMaxConnections; });
    try {
      std::thread([this, serve = std::move(serve_connection)] {
        serve();
        const std::scoped_lock ending(mutex_);
        --open_;
        ended_.notify_all();
      }).detach();
    } catch (const std::system_error&) {
      return false;  // no thread to be had: this connection is closed, and the others go on
    }
    ++open_;
    return true;
  }

  void shutdown() override {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [&] { return open_ == 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  int open_ = 0;
};

// The usual soft limit of 1,024 descriptors is below kMaxConnections.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

HttpError transport_error(int status) {
  if (status == httplib::PayloadTooLarge_413) {
    return {status, fmt::format("the request body is over the limit of {} MiB", kMaxBodyBytes >> 20)};
  }
  return {status, fmt::format("the request could not be read as HTTP: {}", httplib::status_message(status))};
}

// A content reader gives the bytes as they are. Left to itself, the library would take the JSON of
// a plain `curl -d` for a form, and refuse it above 8 KiB.
std::string read_body(const httplib::Request& request, const httplib::ContentReader& reader) {
  if (request.is_multipart_form_data()) throw HttpError(400, "the body must be JSON, not a multipart form");
  if (request.get_header_value_u64("Content-Length") > kMaxBodyBytes) {
    throw transport_error(httplib::PayloadTooLarge_413);
  }
  std::string body;
  const bool complete = reader([&](const char* bytes, size_t count) {
    body.append(bytes, count);
    return true;
  });
  if (!complete) throw transport_error(httplib::BadRequest_400);
  return body;
}

HttpRequest import_request(const httplib::Request& from) {
  HttpRequest request{.method = from.method == "HEAD" ? "GET" : from.method,
                      .path = from.path,
                      .query = {from.params.begin(), from.params.end()},
                      .headers = {},
                      .read_body = [] { return std::string(); },
                      .require_client =
                          [is_closed = from.is_connection_closed] {
                            if (is_closed())
                              throw HttpError(kClientClosedRequest, "the client closed the connection");
                          }};
  for (const auto& [name, value] : from.headers) request.headers.emplace(lower_case(name), value);
  return request;
}

// A stream shares `starting` from now until its body begins.
void export_response(HttpResponse from, httplib::Response& response, std::shared_timed_mutex& starting) {
  response.status = from.status;
  for (const auto& [name, value] : from.headers) response.set_header(name, value);
  if (!from.stream) {
    response.set_content(std::move(from.body), from.content_type);
    return;
  }
  const auto unbegun = std::make_shared<std::shared_lock<std::shared_timed_mutex>>(starting);
  response.set_chunked_content_provider(from.content_type, [unbegun, stream = std::move(from.stream)](
                                                               size_t /*offset*/, httplib::DataSink& sink) {
    unbegun->unlock();
    // To the library, an empty write means the end of the body.
    stream([&](std::string_view bytes) { return bytes.empty() || sink.write(bytes.data(), bytes.size()); });
    sink.done();
    return true;
  });
}

}  // namespace

class HttpServer::Listener {
 public:
  Listener(const ListenOptions& options, const HttpHandler& handler) {
    configure(options);
    forward_to(handler);
    bind(options);
    accepting_ = std::jthread([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();  // until then, stop() would do nothing
  }

  // Once stopped, the library begins no body, and a stream that had only its headers would end unexplained.
  ~Listener() {
    const std::unique_lock begun(streams_starting_, std::chrono::seconds(1));
    server_.stop();
  }

  const std::string& url() const { return url_; }

 private:
  void configure(const ListenOptions& options) {
    raise_descriptor_limit();
    server_.new_task_queue = [] { return new ThreadPerConnection; };
    server_.set_tcp_nodelay(true);
    server_.set_payload_max_length(kMaxBodyBytes);
    server_.set_read_timeout(std::min(options.timeout_seconds, kReadSeconds));
    server_.set_write_timeout(options.timeout_seconds);
    server_.set_keep_alive_timeout(kIdleSeconds);
    server_.set_keep_alive_max_count(std::numeric_limits<int>::max());
    // The default, SO_REUSEPORT, would let a second server take half of this one's requests.
    server_.set_socket_options([](socket_t socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
  }

  void forward_to(const HttpHandler& handler) {
    using Outcome = httplib::Server::HandlerResponse;
    server_.set_pre_routing_handler([this, &handler](const httplib::Request& from, httplib::Response& to) {
      if (from.method == "POST") return Outcome::Unhandled;  // only a route can be given a content reader
      export_response(handler.respond(import_request(from)), to, streams_starting_);
      return Outcome::Handled;
    });
    server_.Post("[^]*", [this, &handler](const httplib::Request& from, httplib::Response& to,
                                          const httplib::ContentReader& reader) {
      HttpRequest request = import_request(from);
      request.read_body = [&] { return read_body(from, reader); };
      export_response(handler.respond(request), to, streams_starting_);
    });
    // Sees every error status. Those without a body are the library's own.
    server_.set_error_handler([this, &handler](const httplib::Request& from, httplib::Response& to) {
      if (to.body.empty())
        export_response(handler.refuse(import_request(from), transport_error(to.status)), to,
                        streams_starting_);
    });
  }

  void bind(const ListenOptions& options) {
    errno = 0;
    int port = options.port;
    if (port == 0) {
      port = server_.bind_to_any_port(options.host);
    } else if (!server_.bind_to_port(options.host, port)) {
      port = -1;
    }
    const int cause = errno;
    const std::string host =
        options.host.find(':') == std::string::npos ? options.host : "[" + options.host + "]";
    if (port < 0) {
      throw InputError("cannot listen on {}:{}: {}; choose another --host or --port", host, options.port,
                       cause == 0 ? "no such host" : std::generic_category().message(cause));
    }
    url_ = fmt::format("http://{}:{}", host, port);
  }

  std::shared_timed_mutex streams_starting_;
  httplib::Server server_;
  std::string url_;
  std::jthread accepting_;  // last, so that it is joined first
};

HttpServer::HttpServer(const ListenOptions& options, const HttpHandler& handler)
    : listener_(std::make_unique<Listener>(options, handler)) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const { return listener_->url(); }

}  // namespace sluice
