// What the `sluice` executable does.
#pragma once

#include "server/cli/options.h"

namespace sluice {

// Runs `options.command` to its end, which for a server is SIGINT or SIGTERM. Call it before any
// other thread is started.
void run_command(Options options);

}  // namespace sluice
