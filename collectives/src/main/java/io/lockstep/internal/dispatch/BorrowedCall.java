package io.lockstep.internal.dispatch;

import io.lockstep.CallKind;
import io.lockstep.DType;
import io.lockstep.Permutation;
import io.lockstep.ReduceOp;
import io.lockstep.internal.call.Operation;
import io.lockstep.internal.call.Side;
import io.lockstep.internal.tensor.TensorView;
import io.lockstep.spi.Call;
import java.util.List;

/** A call as a back end sees it. Its tensors stay usable even if the caller closes theirs meanwhile. */
record BorrowedCall(
        CallKind kind,
        long sequence,
        DType dtype,
        ReduceOp op,
        int root,
        Permutation permutation,
        List<TensorView> inputs,
        List<TensorView> outputs)
        implements Call {

    static BorrowedCall of(Operation call) {
        return new BorrowedCall(
                call.kind(),
                call.sequence(),
                call.dtype(),
                call.op(),
                call.root(),
                call.permutation(),
                borrow(call.in()),
                borrow(call.out()));
    }

    private static List<TensorView> borrow(Side side) {
        return side.tensors().stream().map(TensorView::borrow).toList();
    }
}
