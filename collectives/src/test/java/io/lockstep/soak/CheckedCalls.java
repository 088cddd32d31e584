package io.lockstep.soak;

import static io.lockstep.ReduceOp.SUM;

import io.lockstep.AsyncCollectives;
import io.lockstep.DType;
import io.lockstep.Permutation;
import io.lockstep.ProcessGroup;
import io.lockstep.Tensor;
import io.lockstep.Work;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.IntUnaryOperator;

/** An endless random program, in which every element of every result that a call returns is checked by a formula. */
final class CheckedCalls {
    private static final int[] PARTS = {1, 60, 3000, 40_000, 150_000};
    private static final int KINDS = 11;
    private static final int MOST_GROUPED = 3;
    private static final ByteBuffer PRIVATE =
            ByteBuffer.allocateDirect(2 * MOST_GROUPED * Round.MOST_RANKS * PARTS[PARTS.length - 1] * Integer.BYTES);

    private final ProcessGroup group;
    private final int rank;
    private final int size;
    private final Random shared;
    private final Random own;
    private final List<Tensor> tensors = new ArrayList<>();
    private final List<Runnable> checks = new ArrayList<>();
    private long checked;

    CheckedCalls(ProcessGroup group, long seed) {
        this.group = group;
        this.rank = group.rank();
        this.size = group.size();
        this.shared = new Random(seed);
        this.own = new Random(shared.nextLong() + rank);
    }

    long checked() {
        return checked;
    }

    /** Makes one call, or a group of them. */
    void step() {
        PRIVATE.clear();
        int calls = 1 + shared.nextInt(MOST_GROUPED);
        if (shared.nextInt(3) == 0) {
            Tensor data = input(part() * size, 0);
            group.allReduce(data, SUM);
            expect(data, i -> sum(size, 0, i));
        } else {
            Work work = group.grouped(() -> {
                for (int call = 0; call < calls; call++) {
                    start(group.async(), shared.nextInt());
                }
            });
            work.await();
        }
        checks.forEach(Runnable::run);
        checked += checks.size();
        checks.clear();
        tensors.forEach(Tensor::close);
        tensors.clear();
    }

    private void start(AsyncCollectives calls, int salt) {
        int part = part();
        int root = shared.nextInt(size);
        int left = (rank + size - 1) % size;
        Tensor in = input(part * size, salt);
        Tensor out = input(part * size, ~salt);
        long[] parts = Collections.nCopies(size, part).stream()
                .mapToLong(count -> count)
                .toArray();
        switch (shared.nextInt(KINDS)) {
            case 0 -> expect(calls.allReduce(in, SUM), in, i -> sum(size, salt, i));
            case 1 ->
                expect(calls.reduce(in, SUM, root), in, i -> rank == root ? sum(size, salt, i) : value(rank, salt, i));
            case 2 -> expect(calls.scan(in, SUM), in, i -> sum(rank + 1, salt, i));
            case 3 -> expect(calls.broadcast(in, root), in, i -> value(root, salt, i));
            case 4 -> expect(calls.allGather(out, in.slice(0, part)), out, i -> value(i / part, salt, i % part));
            case 5 ->
                expect(
                        calls.reduceScatter(out.slice(0, part), in, SUM),
                        out.slice(0, part),
                        i -> sum(size, salt, rank * part + i));
            case 6 -> expect(calls.allToAll(out, in), out, i -> value(i / part, salt, rank * part + i % part));
            case 7 -> expect(calls.permute(in, in, Permutation.shift(1)), in, i -> value(left, salt, i));
            case 8 ->
                expect(
                        calls.gather(rank == root ? out.split(parts) : List.of(), in.slice(0, part), root),
                        out,
                        i -> rank == root ? value(i / part, salt, i % part) : value(rank, ~salt, i));
            case 9 ->
                expect(
                        calls.scatter(out.slice(0, part), rank == root ? in.split(parts) : List.of(), root),
                        out.slice(0, part),
                        i -> value(root, salt, rank * part + i));
            default -> {
                calls.send(in, (rank + 1) % size);
                expect(calls.recv(out, left), out, i -> value(left, salt, i));
            }
        }
    }

    private int part() {
        return PARTS[shared.nextInt(PARTS.length)];
    }

    private static int value(int ofRank, int salt, int index) {
        return salt + 1_000_003 * ofRank + 7 * index;
    }

    /** Of the first so many ranks. It wraps, as the sum of INT32 does. */
    private static int sum(int ranks, int salt, int index) {
        return ranks * (salt + 7 * index) + 1_000_003 * (ranks * (ranks - 1) / 2);
    }

    private Tensor input(int count, int salt) {
        int bytes = count * Integer.BYTES;
        Tensor tensor = own.nextBoolean()
                ? group.allocate(DType.INT32, count)
                : Tensor.wrap(PRIVATE.slice(PRIVATE.position(), bytes), DType.INT32);
        PRIVATE.position(PRIVATE.position() + bytes);
        tensors.add(tensor);
        int[] values = new int[count];
        for (int i = 0; i < count; i++) {
            values[i] = value(rank, salt, i);
        }
        return tensor.copyFrom(values);
    }

    private void expect(Work work, Tensor result, IntUnaryOperator expected) {
        expect(result, expected);
        if (work.isCompleted()) {
            throw new AssertionError("A call completed inside its open group");
        }
    }

    private void expect(Tensor result, IntUnaryOperator expected) {
        checks.add(() -> {
            int[] values = result.toIntArray();
            for (int i = 0; i < values.length; i++) {
                if (values[i] != expected.applyAsInt(i)) {
                    throw new AssertionError(
                            "Element " + i + " of " + result + " is " + values[i] + ", not " + expected.applyAsInt(i));
                }
            }
        });
    }
}
