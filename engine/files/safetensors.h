// The safetensors format: a JSON header, then the tensors' bytes.
#pragma once

#include "engine/files/mapped_file.h"
#include "engine/files/named_tensors.h"

namespace sluice {

// Views of `file`'s tensors, which must be F32, F16 or BF16. Throws InputError, naming the fault.
NamedTensors read_safetensors(const MappedFile& file);

}  // namespace sluice
