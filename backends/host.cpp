#include "backends/host.h"
