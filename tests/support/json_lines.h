// The loop of a program that the Python tests drive: a JSON request on each line, and a reply to each.
#pragma once

#include <ctime>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

#include "engine/error.h"

namespace sluice {

using Json = nlohmann::ordered_json;

// An InputError becomes {"error"}.
inline void answer_lines(Json (*answer)(const Json& request)) {
  for (std::string line; std::getline(std::cin, line);) {
    Json reply;
    try {
      reply = answer(Json::parse(line));
    } catch (const InputError& error) {
      reply["error"] = error.what();
    }
    std::cout << reply.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
  }
}

inline double cpu_ms_since(std::clock_t start) {
  return 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

}  // namespace sluice
