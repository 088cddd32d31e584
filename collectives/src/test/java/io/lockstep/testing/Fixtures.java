package io.lockstep.testing;

import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.lockstep.CollectiveException;
import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.Tensor;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Short ways to say what many tests say. */
public final class Fixtures {
    private Fixtures() {}

    public static Tensor tensor(ProcessGroup group, DType dtype, double... values) {
        return group.allocate(dtype, values.length).copyFrom(values);
    }

    public static Tensor longs(ProcessGroup group, long... values) {
        return group.allocate(DType.INT64, values.length).copyFrom(values);
    }

    public static Tensor floats(ProcessGroup group, long count) {
        return group.allocate(DType.FLOAT32, count);
    }

    /** Returns the failure, or null. */
    public static CollectiveException failureOf(ThrowingCallable call) {
        return catchThrowableOfType(CollectiveException.class, call);
    }

    public static ProcessGroup alone() {
        return ProcessGroup.builder().rank(0).size(1).open();
    }
}
