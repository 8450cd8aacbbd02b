// Who may use the server. By default: programs on this machine, and no web page from another site,
// whether it calls across origins or points its own name at loopback.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "server/http/message.h"

namespace sluice {

struct AccessOptions {
  std::vector<std::string> api_keys{};
  bool allow_unauthenticated = false;
  std::vector<std::string> allowed_hosts{};
  std::vector<std::string> cors_origins{};  // each an origin, "localhost" for any on loopback, or "*"
  std::string cors_methods = "GET, POST, DELETE, OPTIONS";
  std::string cors_headers = "*";
  bool cors_credentials = true;
};

// One key a line; blank lines and those that start with '#' are skipped. Throws InputError.
std::vector<std::string> parse_key_file(std::string_view text);

class Guard {
 public:
  // Throws InputError if listening on `address` would let other machines in with no key or opt-out.
  Guard(std::string_view address, AccessOptions options);

  // Throws HttpError for a foreign Host or Origin. Otherwise gives the CORS headers of the response.
  HttpHeaders check_site(const HttpRequest& request) const;

  // The number of the request's key, counted from 1; 0 on a server without keys. Throws HttpError.
  int authenticate(const HttpRequest& request) const;
  // Stands for that key on disk, whatever its number after a restart. Empty for 0.
  std::string key_name(int number) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  static Digest digest(std::string_view key);
  bool allows_host(std::string_view host) const;
  bool allows_origin(std::string_view origin) const;

  AccessOptions options_;
  bool checks_host_;
  std::vector<Digest> key_digests_;
};

}  // namespace sluice
