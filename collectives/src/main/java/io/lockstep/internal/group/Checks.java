package io.lockstep.internal.group;

import io.lockstep.DType;
import io.lockstep.Device;
import io.lockstep.Permutation;
import io.lockstep.ReduceOp;
import io.lockstep.internal.tensor.Parts;
import io.lockstep.internal.tensor.TensorView;
import java.util.List;

/** What one rank can tell about its own arguments, before any traffic. A call that passes allocates nothing here. */
final class Checks {
    private final int rank;
    private final int size;
    private final Device device;

    Checks(GroupSpec spec) {
        this.rank = spec.rank();
        this.size = spec.size();
        this.device = spec.device();
    }

    void check(Operation call) {
        if (call.inputs().isEmpty()) {
            return;
        }
        TensorView in = call.inputs().get(0);
        TensorView out = call.outputs().get(0);
        if (!in.device().equals(Device.CPU) && !in.device().equals(device)) {
            throw refusal(call, "the tensor is on " + in.device() + ", but this rank's device is " + device);
        }
        checkAlike(call, in, call.outputs());
        checkOp(call);
        if (call.root() < 0 || call.root() >= size) {
            throw refusal(call, "root " + call.root() + " is not a rank; ranks run from 0 to " + (size - 1));
        }
        switch (call.kind()) {
            case ALL_GATHER -> checkAllGather(call, out, in);
            case REDUCE_SCATTER -> checkReduceScatter(call, out, in);
            case PERMUTE -> checkPermute(call, out, in);
            default -> {}
        }
    }

    private static void checkAlike(Operation call, TensorView first, List<TensorView> others) {
        for (int i = 0; i < others.size(); i++) {
            TensorView other = others.get(i);
            if (other.dtype() != first.dtype() || !other.device().equals(first.device())) {
                throw refusal(call, "its tensors must have one type and device, but it has " + first + " and " + other);
            }
        }
    }

    private static void checkOp(Operation call) {
        ReduceOp op = call.op();
        boolean bitwise = op == ReduceOp.BAND || op == ReduceOp.BOR || op == ReduceOp.BXOR;
        if (bitwise && call.dtype().isFloatingPoint()) {
            throw refusal(call, op + " needs an integer type or BOOL, not " + call.dtype());
        }
        if (op == ReduceOp.AVG && call.dtype() == DType.BOOL) {
            throw refusal(call, "AVG has no meaning on BOOL; copy the tensor to a numeric type first");
        }
    }

    private void checkAllGather(Operation call, TensorView out, TensorView in) {
        if (out.count() % size != 0 || out.count() / size != in.count()) {
            throw refusal(
                    call, "out has " + out.count() + " elements, but must have " + size + " ranks x " + in.count());
        }
        checkOwnPartOrApart(call, in, out);
    }

    private void checkReduceScatter(Operation call, TensorView out, TensorView in) {
        long expected = Parts.count(in.count(), rank, size);
        if (out.count() != expected) {
            throw refusal(
                    call,
                    "out has " + out.count() + " elements, but rank " + rank + " of " + size + " gets " + expected
                            + " of the " + in.count());
        }
        checkOwnPartOrApart(call, out, in);
    }

    private void checkOwnPartOrApart(Operation call, TensorView small, TensorView large) {
        long start = Parts.start(large.count(), rank, size);
        if (small.overlaps(large)
                && small.pinnedAddress()
                        != large.pinnedAddress() + start * large.dtype().byteSize()) {
            throw refusal(
                    call,
                    "out and in overlap; the only overlap allowed is this rank's own part, slice(" + start + ", "
                            + small.count() + ")");
        }
    }

    private void checkPermute(Operation call, TensorView out, TensorView in) {
        Permutation permutation = call.permutation();
        if (permutation.targetOf(rank, size) == rank && out.count() != in.count()) {
            throw refusal(call, "this rank sends " + in.count() + " elements to itself, but out has " + out.count());
        }
        if (out.overlaps(in) && (out.pinnedAddress() != in.pinnedAddress() || out.count() != in.count())) {
            throw refusal(call, "out and in overlap in part; they must be apart, or exactly the same");
        }
    }

    private static IllegalArgumentException refusal(Operation call, String reason) {
        return new IllegalArgumentException("Cannot run " + call + ": " + reason);
    }
}
