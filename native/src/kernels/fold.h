// Reduce kernels. A fold combines its inputs element by element, strictly from left to right.
#pragma once

#include <cstddef>
#include <span>

#include "lockstep.h"

namespace lockstep {

struct FoldArgs {
  std::span<const std::byte* const> inputs;
  std::span<std::byte* const> outputs;  // all get the result; each is apart from the inputs or exactly one of them
  size_t count;
  int divisor;  // for AVG
};

using FoldFunction = void (*)(const FoldArgs&);

// A reduction may run in two stages, with partial results between them. Partial results are not divided, and those of
// the 16-bit floats are float32, so that the result is still rounded once.
enum class Stage { kWhole, kToPartial, kFromPartial };

struct Kernel {
  FoldFunction fold;
  size_t input_size;  // bytes an element
  size_t output_size;
  int divisor;
};

enum class Isa { kBaseline, kAvx2, kAvx512 };

bool cpu_supports(Isa isa);
Isa best_isa();

constexpr size_t size_of(lockstep_dtype dtype) {
  switch (dtype) {
    case LOCKSTEP_INT64:
    case LOCKSTEP_FLOAT64:
      return 8;
    case LOCKSTEP_INT32:
    case LOCKSTEP_FLOAT32:
      return 4;
    case LOCKSTEP_INT16:
    case LOCKSTEP_FLOAT16:
    case LOCKSTEP_BFLOAT16:
      return 2;
    default:
      return 1;
  }
}

constexpr lockstep_dtype partial_type(lockstep_dtype dtype) {
  return dtype == LOCKSTEP_FLOAT16 || dtype == LOCKSTEP_BFLOAT16 ? LOCKSTEP_FLOAT32 : dtype;
}

// Throws if the type does not have the op.
Kernel select_kernel(lockstep_dtype dtype, lockstep_reduce_op op, Stage stage, int ranks, Isa isa = best_isa());

inline void fold_into(std::span<std::byte> out, const Kernel& kernel, std::span<const std::byte* const> inputs) {
  std::byte* const output = out.data();
  kernel.fold({inputs, {&output, 1}, out.size() / kernel.output_size, kernel.divisor});
}

// The whole reduction of these inputs. Without any, that is the value which the op leaves others unchanged with.
void reduce_into(std::span<std::byte> out, lockstep_dtype dtype, lockstep_reduce_op op,
                 std::span<const std::byte* const> inputs);

}  // namespace lockstep
