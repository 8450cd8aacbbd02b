// GET requests over libcurl. The token goes only to the endpoint's own scheme, host and port, wherever a
// redirect or a link may point.
#pragma once

#include <curl/curl.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "server/hub/environment.h"
#include "server/hub/interruption.h"

namespace sluice::hub {

struct Reply {
  long status = 0;
  std::map<std::string, std::string> headers;  // names in lower case
  std::string body;                            // unless a sink took it
  std::string next_page;                       // the URL in a `Link` header's rel="next"

  bool succeeded() const { return status == 200 || status == 206; }
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

// The connection failed, in a way that may pass.
class NetworkError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class HttpClient {
 public:
  // Takes the body of a successful reply, piece by piece. What it throws comes out of get().
  using Sink = std::function<void(const Reply&, std::string_view)>;

  HttpClient(Connection connection, Interruption interruption);

  // Follows redirects, and asks for the bytes from `offset` on. An error status is a reply, not an exception.
  Reply get(std::string url, uint64_t offset = 0, const Sink& sink = nullptr);

 private:
  Reply get_once(const std::string& url, uint64_t offset, const Sink& sink);
  void configure(CURL* transfer, const std::string& url) const;
  CURLcode perform(CURL* transfer);

  Connection connection_;
  Interruption interruption_;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> pool_;  // keeps connections open between requests
};

// Percent-encodes all but the slashes.
std::string encode_path(std::string_view path);

}  // namespace sluice::hub
