package io.lockstep.internal.dispatch;

import io.lockstep.CallKind;
import io.lockstep.Device;
import io.lockstep.internal.call.Operation;
import io.lockstep.internal.cpu.Letter;
import io.lockstep.internal.tensor.TensorView;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A send or receive, with a copy in host memory if its tensor is on a device. */
final class StagedLetter implements Letter {
    private final Operation call;
    private final Dispatcher.Listener listener;
    private final TensorView tensor;
    private final TensorView content;
    private final Scratch scratch;

    StagedLetter(Operation call, Allocator allocator, Dispatcher.Listener listener) {
        this.call = call;
        this.listener = listener;
        this.scratch = new Scratch(allocator);
        this.tensor = Objects.requireNonNull(call.sample());
        this.content = isOnHost() ? tensor : scratch.allocate(tensor.dtype(), tensor.count(), Device.CPU);
        if (!isOnHost() && call.kind() == CallKind.SEND) {
            try {
                content.copyFrom(tensor.borrow());
            } catch (RuntimeException e) {
                scratch.close();
                throw e;
            }
        }
    }

    private boolean isOnHost() {
        return tensor.device().equals(Device.CPU);
    }

    @Override
    public Operation call() {
        return call;
    }

    @Override
    public TensorView content() {
        return content;
    }

    @Override
    public void finish(@Nullable RuntimeException failure) {
        RuntimeException outcome = failure;
        try (scratch) {
            if (failure == null && !isOnHost() && call.kind() == CallKind.RECV) {
                tensor.borrow().copyFrom(content);
            }
        } catch (RuntimeException e) {
            outcome = e;
        }
        listener.finished(call, outcome);
    }
}
