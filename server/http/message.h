// An HTTP request and its response, free of the library that carries them.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace sluice {

using HttpHeaders = std::map<std::string, std::string>;

struct HttpRequest {
  std::string method;  // HEAD arrives as GET
  std::string path;    // percent-decoded, without the query
  std::map<std::string, std::string> query;
  HttpHeaders headers;  // names in lower case

  // The body stays on the socket until this is called, once, so a refused request costs no memory.
  // Throws HttpError.
  std::function<std::string()> read_body;
  // Throws HttpError if the client has hung up. Costs a system call.
  std::function<void()> require_client;

  // Empty if absent.
  std::string_view header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
};

// Sends bytes at once, waiting while the client is not reading. False once the client has gone.
using SendBytes = std::function<bool(std::string_view)>;

struct HttpResponse {
  int status = 200;
  std::string content_type = "application/json; charset=utf-8";
  HttpHeaders headers{};
  std::string body{};
  // If set, writes the body piece by piece, after the headers have gone out.
  std::function<void(const SendBytes&)> stream{};
};

}  // namespace sluice
