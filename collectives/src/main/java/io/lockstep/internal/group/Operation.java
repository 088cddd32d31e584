package io.lockstep.internal.group;

import io.lockstep.CallKind;
import io.lockstep.DType;
import io.lockstep.Permutation;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.internal.tensor.TensorView;
import io.lockstep.spi.Call;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** A call's arguments. It pins each tensor that it takes. Blocking calls use one again and again. */
final class Operation implements Call {
    private static final Permutation NO_PAIRS = Permutation.of();

    private final List<TensorView> inputs = new ArrayList<>();
    private final List<TensorView> outputs = new ArrayList<>();
    private CallKind kind = CallKind.BARRIER;
    private long sequence;
    private ReduceOp op = ReduceOp.SUM;
    private int root;
    private Permutation permutation = NO_PAIRS;

    void begin(CallKind newKind, long newSequence) {
        kind = newKind;
        sequence = newSequence;
        op = ReduceOp.SUM;
        root = 0;
        permutation = NO_PAIRS;
    }

    Operation input(Tensor tensor) {
        inputs.add(pinned(tensor));
        return this;
    }

    Operation output(Tensor tensor) {
        outputs.add(pinned(tensor));
        return this;
    }

    Operation inPlace(Tensor tensor) {
        return input(tensor).output(tensor);
    }

    Operation op(ReduceOp newOp) {
        op = Objects.requireNonNull(newOp, "op");
        return this;
    }

    @Override
    public ReduceOp op() {
        return op;
    }

    Operation root(int newRoot) {
        root = newRoot;
        return this;
    }

    @Override
    public int root() {
        return root;
    }

    Operation permutation(Permutation newPermutation) {
        permutation = Objects.requireNonNull(newPermutation, "permutation");
        return this;
    }

    @Override
    public Permutation permutation() {
        return permutation;
    }

    /** Gives the tensors back. */
    void release() {
        unpinAll(inputs);
        unpinAll(outputs);
    }

    @Override
    public CallKind kind() {
        return kind;
    }

    @Override
    public long sequence() {
        return sequence;
    }

    @Override
    public DType dtype() {
        return inputs.isEmpty() ? DType.UINT8 : inputs.get(0).dtype();
    }

    @Override
    public List<TensorView> inputs() {
        return inputs;
    }

    @Override
    public List<TensorView> outputs() {
        return outputs;
    }

    @Override
    public String toString() {
        return kind + " #" + sequence;
    }

    private static TensorView pinned(Tensor tensor) {
        TensorView view = TensorView.of(tensor);
        view.pin();
        return view;
    }

    private static void unpinAll(List<TensorView> tensors) {
        for (int i = 0; i < tensors.size(); i++) {
            tensors.get(i).unpin();
        }
        tensors.clear();
    }
}
