// fold_simd.cc is compiled once for each of these namespaces, with that instruction set's flags.
#pragma once

#include "kernels/fold.h"

namespace lockstep {

// Each gives null if the types do not have the op.
namespace baseline {
FoldFunction find_fold(lockstep_dtype input, lockstep_dtype output, lockstep_reduce_op op);
}
namespace avx2 {
FoldFunction find_fold(lockstep_dtype input, lockstep_dtype output, lockstep_reduce_op op);
}
namespace avx512 {
FoldFunction find_fold(lockstep_dtype input, lockstep_dtype output, lockstep_reduce_op op);
}

}  // namespace lockstep
