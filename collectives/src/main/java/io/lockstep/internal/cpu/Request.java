package io.lockstep.internal.cpu;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import io.lockstep.CallKind;
import io.lockstep.Permutation;
import io.lockstep.Tensor;
import io.lockstep.internal.tensor.Parts;
import io.lockstep.internal.tensor.TensorView;
import io.lockstep.spi.Call;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** Lays out a {@code lockstep_request} in a buffer that is used again: the request, its calls, then their arrays. */
final class Request {
    private static final int GROUP = 0;
    private static final int CALL_COUNT = 8;
    private static final int CALLS = 16;
    private static final int REQUEST_BYTES = 24;

    private static final int SEQUENCE = 0;
    private static final int KIND = 8;
    private static final int DTYPE = 12;
    private static final int OP = 16;
    private static final int ROOT = 20;
    private static final int INPUT_COUNT = 24;
    private static final int OUTPUT_COUNT = 28;
    private static final int INPUTS = 32;
    private static final int OUTPUTS = 40;
    private static final int TARGETS = 48;
    private static final int CALL_BYTES = 56;

    private static final int SPAN_BYTES = 16;

    private final long group;
    private final int size;
    private ByteBuffer buffer = ByteBuffer.allocateDirect(0);
    private long address;
    private int end;

    Request(long group, int size) {
        this.group = group;
        this.size = size;
    }

    /** Returns the request's address, which is valid until the next call. */
    long write(List<? extends Call> calls) {
        int count = calls.size();
        long bytes = REQUEST_BYTES;
        for (int i = 0; i < count; i++) {
            CallKind kind = calls.get(i).kind();
            boolean growsWithSize = hasInputParts(kind) || hasOutputParts(kind) || kind == CallKind.PERMUTE;
            bytes += CALL_BYTES + 2L * SPAN_BYTES * (growsWithSize ? size + 1 : 1);
        }
        reserve(Math.toIntExact(bytes));
        buffer.putLong(GROUP, group).putLong(CALL_COUNT, count).putLong(CALLS, address + REQUEST_BYTES);
        end = REQUEST_BYTES + count * CALL_BYTES;
        for (int i = 0; i < count; i++) {
            writeCall(REQUEST_BYTES + i * CALL_BYTES, calls.get(i));
        }
        return address;
    }

    private static boolean hasInputParts(CallKind kind) {
        return kind == CallKind.REDUCE_SCATTER;
    }

    private static boolean hasOutputParts(CallKind kind) {
        return kind == CallKind.ALL_GATHER;
    }

    private void reserve(int bytes) {
        if (bytes > buffer.capacity()) {
            buffer = ByteBuffer.allocateDirect(Math.max(bytes, 2 * buffer.capacity()))
                    .order(ByteOrder.nativeOrder());
            address = Pointer.nativeValue(Native.getDirectBufferPointer(buffer));
        }
    }

    @SuppressWarnings("EnumOrdinal") // The header's enums are defined to follow ours.
    private void writeCall(int at, Call call) {
        buffer.putLong(at + SEQUENCE, call.sequence());
        buffer.putInt(at + KIND, call.kind().ordinal());
        buffer.putInt(at + DTYPE, call.dtype().ordinal());
        buffer.putInt(at + OP, call.op().ordinal());
        buffer.putInt(at + ROOT, call.root());
        buffer.putLong(at + INPUTS, address + end);
        buffer.putInt(at + INPUT_COUNT, appendSpans(call.inputs(), hasInputParts(call.kind())));
        buffer.putLong(at + OUTPUTS, address + end);
        buffer.putInt(at + OUTPUT_COUNT, appendSpans(call.outputs(), hasOutputParts(call.kind())));
        if (call.kind() == CallKind.PERMUTE) {
            buffer.putLong(at + TARGETS, address + end);
            appendTargets(call.permutation());
        }
    }

    private int appendSpans(List<? extends Tensor> tensors, boolean hasParts) {
        if (hasParts && tensors.size() == 1) {
            TensorView whole = (TensorView) tensors.get(0);
            long next = whole.pinnedAddress();
            for (int rank = 0; rank < size; rank++) {
                long count = Parts.count(whole.count(), rank, size);
                appendSpan(next, count);
                next += count * whole.dtype().byteSize();
            }
            return size;
        }
        for (int i = 0; i < tensors.size(); i++) {
            TensorView tensor = (TensorView) tensors.get(i);
            appendSpan(tensor.pinnedAddress(), tensor.count());
        }
        return tensors.size();
    }

    private void appendSpan(long data, long count) {
        buffer.putLong(end, data).putLong(end + Long.BYTES, count);
        end += SPAN_BYTES;
    }

    private void appendTargets(Permutation permutation) {
        for (int rank = 0; rank < size; rank++) {
            buffer.putInt(end + rank * Integer.BYTES, permutation.targetOf(rank, size));
        }
        end += (size + 1) / 2 * Long.BYTES;
    }
}
