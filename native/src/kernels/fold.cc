#include "kernels/fold.h"

#include <array>
#include <cstring>

#include "base/error.h"
#include "kernels/fold_simd.h"

namespace lockstep {
namespace {

FoldFunction find_fold([[maybe_unused]] Isa isa, lockstep_dtype input, lockstep_dtype output, lockstep_reduce_op op) {
#ifdef __x86_64__
  if (isa == Isa::kAvx512) {
    return avx512::find_fold(input, output, op);
  }
  if (isa == Isa::kAvx2) {
    return avx2::find_fold(input, output, op);
  }
#endif
  return baseline::find_fold(input, output, op);
}

// The bits of a type's one, least value and greatest value.
struct Landmarks {
  uint64_t one;
  uint64_t least;
  uint64_t greatest;
};

// By lockstep_dtype.
constexpr std::array<Landmarks, 10> kLandmarks = {{
    {1, 0, 1},
    {1, 0x80, 0x7F},
    {1, 0, 0xFF},
    {1, 0x8000, 0x7FFF},
    {1, 0x80000000, 0x7FFFFFFF},
    {1, 0x8000000000000000, 0x7FFFFFFFFFFFFFFF},
    {0x3C00, 0xFC00, 0x7C00},
    {0x3F80, 0xFF80, 0x7F80},
    {0x3F800000, 0xFF800000, 0x7F800000},
    {0x3FF0000000000000, 0xFFF0000000000000, 0x7FF0000000000000},
}};

uint64_t identity_bits(lockstep_dtype dtype, lockstep_reduce_op op) {
  switch (op) {
    case LOCKSTEP_PRODUCT:
      return kLandmarks.at(dtype).one;
    case LOCKSTEP_MIN:
      return kLandmarks.at(dtype).greatest;
    case LOCKSTEP_MAX:
      return kLandmarks.at(dtype).least;
    case LOCKSTEP_BAND:
      return dtype == LOCKSTEP_BOOL ? 1 : UINT64_MAX;
    default:
      return 0;
  }
}

}  // namespace

void reduce_into(std::span<std::byte> out, lockstep_dtype dtype, lockstep_reduce_op op,
                 std::span<const std::byte* const> inputs) {
  if (!inputs.empty()) {
    fold_into(out, select_kernel(dtype, op, Stage::kWhole, static_cast<int>(inputs.size())), inputs);
    return;
  }
  const uint64_t bits = identity_bits(dtype, op);
  for (size_t offset = 0; offset < out.size(); offset += size_of(dtype)) {
    std::memcpy(&out[offset], &bits, size_of(dtype));
  }
}

bool cpu_supports(Isa isa) {
#ifdef __x86_64__
  // Every processor with AVX2 has F16C too.
  if (isa == Isa::kAvx2) {
    return __builtin_cpu_supports("avx2");
  }
  if (isa == Isa::kAvx512) {
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl");
  }
#endif
  return isa == Isa::kBaseline;
}

Isa best_isa() {
  static const Isa best = [] {
    for (const Isa isa : {Isa::kAvx512, Isa::kAvx2}) {
      if (cpu_supports(isa)) {
        return isa;
      }
    }
    return Isa::kBaseline;
  }();
  return best;
}

Kernel select_kernel(lockstep_dtype dtype, lockstep_reduce_op op, Stage stage, int ranks, Isa isa) {
  const lockstep_dtype partial = partial_type(dtype);
  const lockstep_dtype input = stage == Stage::kFromPartial ? partial : dtype;
  const lockstep_dtype output = stage == Stage::kToPartial ? partial : dtype;
  const FoldFunction fold =
      find_fold(isa, input, output, op == LOCKSTEP_AVG && stage == Stage::kToPartial ? LOCKSTEP_SUM : op);
  if (fold == nullptr) {
    throw Error(text("type ", dtype, " has no reduction ", op));
  }
  return {fold, size_of(input), size_of(output), ranks};
}

}  // namespace lockstep
