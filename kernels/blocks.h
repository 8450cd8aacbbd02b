// The list of formats, and how a row of a file is read as blocks. Each is described in formats/.
#pragma once

#include <array>
#include <cstring>
#include <tuple>

#include "kernels/format.h"
#include "kernels/formats/codebook_blocks.h"
#include "kernels/formats/small_blocks.h"
#include "kernels/formats/super_blocks.h"
#include "kernels/formats/uneven_levels.h"

namespace sluice {

// Every format, by the type that a file's rows are arrays of.
template <Format kFormatValue, typename StoredType>
struct FormatType {
  static constexpr Format kFormat = kFormatValue;
  using Stored = StoredType;

  const char* name;
};

inline constexpr std::tuple kFormatTypes{
    FormatType<Format::f32, float>{"F32"},           FormatType<Format::f16, Half>{"F16"},
    FormatType<Format::bf16, BFloat>{"BF16"},        FormatType<Format::q8_0, Q8_0>{"Q8_0"},
    FormatType<Format::q5_0, Q5_0>{"Q5_0"},          FormatType<Format::q5_1, Q5_1>{"Q5_1"},
    FormatType<Format::q4_0, Q4_0>{"Q4_0"},          FormatType<Format::q4_1, Q4_1>{"Q4_1"},
    FormatType<Format::q2_0, Q2_0>{"Q2_0"},          FormatType<Format::q1_0, Q1_0>{"Q1_0"},
    FormatType<Format::tq2_0, TQ2_0>{"TQ2_0"},       FormatType<Format::tq1_0, TQ1_0>{"TQ1_0"},
    FormatType<Format::q6_k, Q6_K>{"Q6_K"},          FormatType<Format::q5_k, Q5_K>{"Q5_K"},
    FormatType<Format::q4_k, Q4_K>{"Q4_K"},          FormatType<Format::q3_k, Q3_K>{"Q3_K"},
    FormatType<Format::q2_k, Q2_K>{"Q2_K"},          FormatType<Format::iq4_nl, IQ4_NL>{"IQ4_NL"},
    FormatType<Format::iq4_xs, IQ4_XS>{"IQ4_XS"},    FormatType<Format::mxfp4, MXFP4>{"MXFP4"},
    FormatType<Format::nvfp4, NVFP4>{"NVFP4"},       FormatType<Format::iq3_s, IQ3_S>{"IQ3_S"},
    FormatType<Format::iq3_xxs, IQ3_XXS>{"IQ3_XXS"}, FormatType<Format::iq2_s, IQ2_S>{"IQ2_S"},
    FormatType<Format::iq2_xs, IQ2_XS>{"IQ2_XS"},    FormatType<Format::iq2_xxs, IQ2_XXS>{"IQ2_XXS"},
    FormatType<Format::iq1_m, IQ1_M>{"IQ1_M"},       FormatType<Format::iq1_s, IQ1_S>{"IQ1_S"},
};

inline constexpr size_t kFormatCount = std::tuple_size_v<decltype(kFormatTypes)>;

// An array of `describe(type)` for each of kFormatTypes.
template <typename Describe>
constexpr auto for_each_format(Describe describe) {
  return std::apply([&](auto... types) { return std::array{describe(types)...}; }, kFormatTypes);
}

// A format's place in such an array.
size_t format_index(Format format);

template <typename Stored>
concept Quantized = requires { Stored::kCoding; };

template <typename Stored>
concept SeveralBlocks = Quantized<Stored> && requires { Stored::kBlocks; };

template <typename Stored>
inline constexpr int kStoredWeights = 1;
template <Quantized Stored>
inline constexpr int kStoredWeights<Stored> = Stored::kCoding.weights;
template <SeveralBlocks Stored>
inline constexpr int kStoredWeights<Stored> = Stored::kCoding.weights * Stored::kBlocks;

// Element `index` of a file's row, which may lie at any alignment.
template <typename Stored>
Stored read_stored(const std::byte* row, int index) {
  Stored stored;
  std::memcpy(&stored, row + index * sizeof(Stored), sizeof(Stored));
  return stored;
}

template <Quantized Stored>
Unpacked<Stored::kCoding> read_block(const std::byte* row, int index) {
  Unpacked<Stored::kCoding> block{};
  if constexpr (SeveralBlocks<Stored>) {
    read_stored<Stored>(row, index / Stored::kBlocks).unpack(block, index % Stored::kBlocks);
  } else {
    read_stored<Stored>(row, index).unpack(block);
  }
  return block;
}

}  // namespace sluice
