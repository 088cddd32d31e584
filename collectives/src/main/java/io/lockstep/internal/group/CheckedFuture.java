package io.lockstep.internal.group;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** A future that runs a check before it waits without limit, and so do all that are chained to it. */
final class CheckedFuture<T> extends CompletableFuture<T> {
    private final Runnable beforeWaiting;

    CheckedFuture(Runnable beforeWaiting) {
        this.beforeWaiting = beforeWaiting;
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        return new CheckedFuture<>(beforeWaiting);
    }

    @Override
    public T get() throws InterruptedException, ExecutionException {
        check();
        return super.get();
    }

    @Override
    public T join() {
        check();
        return super.join();
    }

    private void check() {
        if (!isDone()) {
            beforeWaiting.run();
        }
    }
}
