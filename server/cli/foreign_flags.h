// llama-server's flags that Sluice recognises and does not act on, so that an old command line either
// works or says exactly why it cannot.
#pragma once

#include "server/cli/flags.h"

namespace sluice {

// Leaving these out changes no answer.
FlagGroup ignored_flags();

// Their features are not built, and running without them would change answers or weaken security.
FlagGroup refused_flags();

}  // namespace sluice
