// The request fields whose features are not built yet.
#pragma once

#include "server/api/field.h"

namespace sluice {

// Throws HttpError 400, naming the field, unless each of them is absent or leaves its feature off.
// Many clients send every field that they know, at its neutral value.
void refuse_unbuilt_features(const Field& body);

}  // namespace sluice
