package io.lockstep.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lockstep.CallKind;
import io.lockstep.DType;
import io.lockstep.Permutation;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import java.util.Arrays;
import java.util.List;

/** A guest's message: words that are read in turn, and blobs. */
final class Request {
    private static final List<Command> COMMANDS = List.of(Command.values());
    private static final List<DType> DTYPES = List.of(DType.values());
    private static final List<CallKind> KINDS = List.of(CallKind.values());
    private static final List<ReduceOp> OPS = List.of(ReduceOp.values());
    private static final int SHIFT = -1;

    private final long[] words;
    private final List<byte[]> blobs;
    private int read;

    Request(long[] words, List<byte[]> blobs) {
        this.words = words;
        this.blobs = blobs;
    }

    boolean hasNext() {
        return read < words.length;
    }

    long nextLong() {
        return words[read++];
    }

    int nextInt() {
        return Math.toIntExact(nextLong());
    }

    int[] remainingInts() {
        int[] values = new int[words.length - read];
        Arrays.setAll(values, i -> nextInt());
        return values;
    }

    Command nextCommand() {
        return COMMANDS.get(nextInt());
    }

    /** Reads a type, an offset and a count. */
    Tensor nextTensor(GuestMemory memory) {
        return memory.tensor(DTYPES.get(nextInt()), nextLong(), nextLong());
    }

    CallKind nextKind() {
        return KINDS.get(nextInt());
    }

    ReduceOp nextOp() {
        return OPS.get(nextInt());
    }

    /** Reads -1 and a distance, or else a count and that many pairs. */
    Permutation nextPermutation() {
        int count = nextInt();
        if (count == SHIFT) {
            return Permutation.shift(nextInt());
        }
        int[][] pairs = new int[Math.min(count, words.length)][];
        for (int i = 0; i < pairs.length; i++) {
            pairs[i] = new int[] {nextInt(), nextInt()};
        }
        return Permutation.of(pairs);
    }

    List<byte[]> blobs() {
        return blobs;
    }

    String text() {
        return new String(blobs.get(0), UTF_8);
    }
}
