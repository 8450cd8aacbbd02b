#include <cstdlib>

#include "backends/cpu/cpu_backend.h"
#include "tests/unit/support/catch.h"

namespace sluice::testing {

TEST_CASE("an emulated CPU gets the best kernels that it can run, by name") {
  const char* expected = std::getenv("EXPECTED_KERNELS");
  REQUIRE(expected != nullptr);
  CHECK(
      make_cpu_backend({1, "auto"})->description().starts_with(std::string("CPU, ") + expected + " kernels"));
}

}  // namespace sluice::testing
