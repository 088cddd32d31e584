package io.lockstep.internal.cpu;

import io.lockstep.CallKind;
import io.lockstep.ReduceOp;
import io.lockstep.internal.call.Operation;
import io.lockstep.internal.tensor.TensorView;
import java.nio.ByteBuffer;

/** A {@code lockstep_request} for one allReduce in place. It is laid out once, and a call writes only what varies. */
final class AllReduceRequest {
    private static final int CALL = Request.REQUEST_BYTES;
    private static final int DTYPE = CALL + Request.DTYPE_OFFSET;
    private static final int OP = CALL + Request.OP_OFFSET;
    private static final int SPAN = CALL + Request.CALL_BYTES;

    private final ByteBuffer fields;
    private final long address;

    AllReduceRequest(long group) {
        Descriptor descriptor = new Descriptor();
        fields = descriptor.clear(SPAN + Request.SPAN_BYTES);
        address = descriptor.address();
        Request.putRequest(fields, address, group, 1, 0);
        Request.putCall(fields, new Operation().begin(CallKind.ALL_REDUCE, 0), address + SPAN, 1, address + SPAN, 1, 0);
    }

    /** Returns the request's address. The tensor is pinned. */
    long write(long sequence, TensorView tensor, ReduceOp op) {
        fields.putLong(CALL, sequence)
                .putInt(DTYPE, Engine.code(tensor.dtype()))
                .putInt(OP, Engine.code(op));
        fields.putLong(SPAN, tensor.pinnedAddress()).putLong(SPAN + Long.BYTES, tensor.count());
        return address;
    }
}
