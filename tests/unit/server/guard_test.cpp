// A Guard only reads addresses: nothing here opens a socket.
#include "server/http/guard.h"

#include "engine/error.h"
#include "server/http/error.h"
#include "tests/unit/support/catch.h"

namespace sluice {
namespace {

bool admits(const Guard& guard, HttpHeaders headers) {
  HttpRequest request;
  request.headers = std::move(headers);
  try {
    guard.check_site(request);
  } catch (const HttpError& error) {
    CHECK(error.status == 403);
    return false;
  }
  return true;
}

bool admits_page(const Guard& guard, const std::string& origin) {
  return admits(guard, {{"host", "localhost:8080"}, {"origin", origin}});
}

TEST_CASE("an address beyond loopback needs a key or the opt-out") {
  for (const char* address : {"127.0.0.1", "127.8.0.1", "::1", "localhost", "LocalHost"}) {
    CHECK_NOTHROW(Guard(address, {}));
  }
  for (const char* address :
       {"0.0.0.0", "::", "", "0", "192.0.2.1", "127.0.0.1.example", "localhost.example"}) {
    INFO(address);
    CHECK_NOTHROW(Guard(address, {.api_keys = {"key"}}));
    CHECK_NOTHROW(Guard(address, {.allow_unauthenticated = true}));
    try {
      const Guard guard(address, {});
      FAIL("accepted");
    } catch (const InputError& error) {
      CHECK(std::string(error.what()).find("--api-key") != std::string::npos);
      CHECK(std::string(error.what()).find("--allow-unauthenticated") != std::string::npos);
    }
  }
}

TEST_CASE("a keyless server on loopback answers only to loopback's names") {
  const Guard guard("127.0.0.1", {});
  for (const char* host : {"localhost", "LOCALHOST:8080", "127.0.0.1:1", "[::1]:8080"}) {
    CHECK(admits(guard, {{"host", host}}));
  }
  for (const char* host :
       {"a.example", "localhost.a.example", "127.0.0.1.a.example:80", "0.0.0.0", "[", ":"}) {
    CHECK_FALSE(admits(guard, {{"host", host}}));
  }
  CHECK_FALSE(admits(guard, {{"host", "a.example"}, {"origin", "http://a.example"}}));
}

TEST_CASE("other set-ups answer to any name, unless names are listed") {
  CHECK(admits(Guard("0.0.0.0", {.allow_unauthenticated = true}), {{"host", "pod-7"}}));
  const Guard listed("0.0.0.0", {.api_keys = {"key"}, .allowed_hosts = {"llm.example"}});
  CHECK(admits(listed, {{"host", "llm.example:443"}}));
  CHECK_FALSE(admits(listed, {{"host", "pod-7"}}));
}

TEST_CASE("a page is admitted only from the server itself or a listed origin") {
  const Guard closed("127.0.0.1", {});
  CHECK(admits_page(closed, "http://localhost:8080"));
  for (const char* origin : {"null", "http://localhost:3000", "https://a.example"}) {
    CHECK_FALSE(admits_page(closed, origin));
  }
  const Guard listed("127.0.0.1", {.cors_origins = {"localhost", "https://App.example/"}});
  for (const char* origin : {"http://localhost:3000", "http://[::1]", "https://app.example"}) {
    CHECK(admits_page(listed, origin));
  }
  for (const char* origin :
       {"http://localhost.a.example", "http://app.example", "https://app.example.a.example"}) {
    CHECK_FALSE(admits_page(listed, origin));
  }
  CHECK(admits_page(Guard("127.0.0.1", {.cors_origins = {"*"}}), "null"));
}

TEST_CASE("a line of a key file that may not be one key is refused") {
  CHECK(parse_key_file("a#b\rc,d\n") == std::vector<std::string>{"a#b", "c,d"});
  CHECK_THROWS_AS(parse_key_file("key # mine"), InputError);
  CHECK_THROWS_AS(parse_key_file("key\u00a0"), InputError);
}

}  // namespace
}  // namespace sluice
