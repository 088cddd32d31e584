#include "kernels/fold.h"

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

}  // namespace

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
  const lockstep_dtype partial = dtype == LOCKSTEP_FLOAT16 || dtype == LOCKSTEP_BFLOAT16 ? LOCKSTEP_FLOAT32 : dtype;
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
