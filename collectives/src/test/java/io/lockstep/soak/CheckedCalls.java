package io.lockstep.soak;

import static io.lockstep.ReduceOp.SUM;

import io.lockstep.AsyncCollectives;
import io.lockstep.DType;
import io.lockstep.Device;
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
import java.util.function.Supplier;
import java.util.stream.Stream;

/** An endless random program, in which every element of every result that a call returns is checked by a formula. */
final class CheckedCalls {
    private static final int[] PARTS = {1, 60, 3000, 40_000, 150_000};
    private static final int KINDS = 11;
    private static final int MOST_GROUPED = 3;
    private static final int MOST_QUEUED = 6;
    static final int WRAPPED_BYTES = 2 * MOST_QUEUED * Round.MOST_RANKS * PARTS[PARTS.length - 1] * Integer.BYTES;
    private static final ByteBuffer PRIVATE = ByteBuffer.allocateDirect(WRAPPED_BYTES);

    private final ProcessGroup group;
    private final int rank;
    private final int size;
    private final boolean hasDevice;
    private final long deviceMemory;
    private final Random shared;
    private final Random own;
    private final List<Tensor> tensors = new ArrayList<>();
    private final List<Work> sends = new ArrayList<>();
    private long checked;

    private record Call(Supplier<Work> start, Tensor result, IntUnaryOperator expected) {}

    /** On a device, {@code deviceMemory} is the address of {@link #WRAPPED_BYTES} that outlive the group. */
    CheckedCalls(ProcessGroup group, long seed, long deviceMemory) {
        this.group = group;
        this.rank = group.rank();
        this.size = group.size();
        this.hasDevice = !group.device().equals(Device.CPU);
        this.deviceMemory = deviceMemory;
        this.shared = new Random(seed);
        this.own = new Random(shared.nextLong() + rank);
    }

    long checked() {
        return checked;
    }

    /** Makes one call, a group of them, or on a device a queue of them. */
    void step() {
        PRIVATE.clear();
        int calls = 1 + shared.nextInt(MOST_GROUPED);
        if (hasDevice && shared.nextBoolean()) {
            queue(2 + shared.nextInt(MOST_QUEUED - 1));
        } else if (shared.nextInt(3) == 0) {
            Tensor data = input(part() * size, 0, group.device());
            group.allReduce(data, SUM);
            check(data, i -> sum(size, 0, i));
        } else {
            group(calls);
        }
        tensors.forEach(Tensor::close);
        tensors.clear();
    }

    private void group(int count) {
        List<Call> calls = prepare(count);
        group.grouped(() -> calls.forEach(call -> {
                    if (call.start().get().isCompleted()) {
                        throw new AssertionError("A call completed inside its open group");
                    }
                }))
                .await();
        calls.forEach(call -> check(call.result(), call.expected()));
    }

    /** A call that has completed must be right, even if the fault strikes those behind it. */
    private void queue(int count) {
        List<Call> calls = prepare(count);
        List<Work> works = calls.stream().map(call -> call.start().get()).toList();
        for (int i = 0; i < count; i++) {
            works.get(i).await();
            check(calls.get(i).result(), calls.get(i).expected());
        }
        sends.forEach(Work::await);
    }

    /** The inputs are all written first, since a copy to the device might wait for the calls before it. */
    private List<Call> prepare(int count) {
        sends.clear();
        return Stream.generate(() -> prepare(group.async(), shared.nextInt()))
                .limit(count)
                .toList();
    }

    private Call prepare(AsyncCollectives calls, int salt) {
        int part = part();
        int root = shared.nextInt(size);
        int left = (rank + size - 1) % size;
        // Some calls of a group on a device go by the cpu engine, and must keep their place among the others.
        Device device = hasDevice && shared.nextInt(5) > 0 ? group.device() : Device.CPU;
        Tensor in = input(part * size, salt, device);
        Tensor out = input(part * size, ~salt, device);
        Tensor inPart = in.slice(0, part);
        Tensor outPart = out.slice(0, part);
        long[] parts = Collections.nCopies(size, part).stream()
                .mapToLong(count -> count)
                .toArray();
        return switch (shared.nextInt(KINDS)) {
            case 0 -> new Call(() -> calls.allReduce(in, SUM), in, i -> sum(size, salt, i));
            case 1 ->
                new Call(
                        () -> calls.reduce(in, SUM, root),
                        in,
                        i -> rank == root ? sum(size, salt, i) : value(rank, salt, i));
            case 2 -> new Call(() -> calls.scan(in, SUM), in, i -> sum(rank + 1, salt, i));
            case 3 -> new Call(() -> calls.broadcast(in, root), in, i -> value(root, salt, i));
            case 4 -> new Call(() -> calls.allGather(out, inPart), out, i -> value(i / part, salt, i % part));
            case 5 ->
                new Call(() -> calls.reduceScatter(outPart, in, SUM), outPart, i -> sum(size, salt, rank * part + i));
            case 6 -> new Call(() -> calls.allToAll(out, in), out, i -> value(i / part, salt, rank * part + i % part));
            case 7 -> new Call(() -> calls.permute(in, in, Permutation.shift(1)), in, i -> value(left, salt, i));
            case 8 ->
                new Call(
                        () -> calls.gather(rank == root ? out.split(parts) : List.of(), inPart, root),
                        out,
                        i -> rank == root ? value(i / part, salt, i % part) : value(rank, ~salt, i));
            case 9 ->
                new Call(
                        () -> calls.scatter(outPart, rank == root ? in.split(parts) : List.of(), root),
                        outPart,
                        i -> value(root, salt, rank * part + i));
            default ->
                new Call(
                        () -> {
                            sends.add(calls.send(in, (rank + 1) % size));
                            return calls.recv(out, left);
                        },
                        out,
                        i -> value(left, salt, i));
        };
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

    private Tensor input(int count, int salt, Device device) {
        Tensor tensor = own.nextBoolean() ? group.allocate(DType.INT32, count, device) : wrapped(count, device);
        tensors.add(tensor);
        int[] values = new int[count];
        for (int i = 0; i < count; i++) {
            values[i] = value(rank, salt, i);
        }
        return tensor.copyFrom(values);
    }

    private Tensor wrapped(int count, Device device) {
        int bytes = count * Integer.BYTES;
        int offset = PRIVATE.position();
        PRIVATE.position(offset + bytes);
        return device.equals(Device.CPU)
                ? Tensor.wrap(PRIVATE.slice(offset, bytes), DType.INT32)
                : Tensor.wrap(device, deviceMemory + offset, DType.INT32, count);
    }

    private void check(Tensor result, IntUnaryOperator expected) {
        int[] values = result.toIntArray();
        for (int i = 0; i < values.length; i++) {
            if (values[i] != expected.applyAsInt(i)) {
                throw new AssertionError(
                        "Element " + i + " of " + result + " is " + values[i] + ", not " + expected.applyAsInt(i));
            }
        }
        checked++;
    }
}
