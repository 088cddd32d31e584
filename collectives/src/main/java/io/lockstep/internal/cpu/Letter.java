package io.lockstep.internal.cpu;

import io.lockstep.internal.call.Operation;
import io.lockstep.internal.tensor.TensorView;
import org.jspecify.annotations.Nullable;

/** A send or receive in the {@link Mail}. */
public interface Letter {
    Operation call();

    /** Returns the pinned host memory that is sent or filled. */
    TensorView content();

    /** Is called once, on any thread, when the memory is no longer in use. It must not block or throw. */
    void finish(@Nullable RuntimeException failure);
}
