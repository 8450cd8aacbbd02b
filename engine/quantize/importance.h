// Guesses, from the weights alone, in which columns of a matrix an error does most harm.
//
// A column's error is multiplied by its input. The inputs of the two matrices that end a block are made by
// rows of the matrices that begin it, and a longer row makes a larger one.
#pragma once

#include <vector>

#include "backends/cpu/thread_pool.h"
#include "engine/files/checkpoint.h"

namespace sluice {

// A positive number near 1 for each column of the matrix. They are all 1 where nothing is known.
std::vector<float> column_importance(const Checkpoint& checkpoint, TensorKey key, cpu::ThreadPool& pool);

}  // namespace sluice
