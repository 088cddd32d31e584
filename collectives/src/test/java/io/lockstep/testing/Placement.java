package io.lockstep.testing;

import io.lockstep.ProcessGroup;
import io.lockstep.RankFunction;
import io.lockstep.internal.rendezvous.ThreadRendezvous;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;

/** Where the ranks of a test are. Hosts are made up: all ranks are threads that talk over loopback. */
public enum Placement {
    SHARED_MEMORY,
    TCP,
    /** One host, on which every third rank refuses shared memory. */
    SOME_REFUSE,
    /** Hosts of 3, 1, 1, 3, 1, 1 ... ranks. */
    UNEVEN_HOSTS,
    /** Even ranks on one host, and odd ranks on another. */
    INTERLEAVED_HOSTS,
    A_HOST_EACH;

    public String hostOf(int rank) {
        return "host-"
                + switch (this) {
                    case UNEVEN_HOSTS -> rank / 5 * 3 + Math.max(rank % 5 - 2, 0);
                    case INTERLEAVED_HOSTS -> rank % 2;
                    case A_HOST_EACH -> rank;
                    default -> 0;
                };
    }

    public boolean offersSharedMemory(int rank) {
        return this != TCP && (this != SOME_REFUSE || rank % 3 != 1);
    }

    public <T> List<T> run(int size, RankFunction<T> body) {
        return run(size, (rank, builder) -> {}, body);
    }

    /** As {@code spawn}, with each rank's own settings. */
    public <T> List<T> run(int size, BiConsumer<Integer, ProcessGroup.Builder> settings, RankFunction<T> body) {
        ThreadRendezvous rendezvous = new ThreadRendezvous();
        CompletableFuture<Throwable> firstFailure = new CompletableFuture<>();
        List<CompletableFuture<T>> ranks = new ArrayList<>();
        for (int rank = 0; rank < size; rank++) {
            ProcessGroup.Builder builder = builder(rank, size).rendezvous(rendezvous);
            settings.accept(rank, builder);
            ranks.add(CompletableFuture.supplyAsync(
                    () -> runRank(builder, body, firstFailure), task -> new Thread(task).start()));
        }
        firstFailure.thenAccept(rendezvous::cancel).getNow(null);
        List<T> results = ranks.stream().map(CompletableFuture::join).toList();
        if (firstFailure.isDone()) {
            throw new AssertionError(this + " with " + size + " ranks: " + firstFailure.join(), firstFailure.join());
        }
        return results;
    }

    public ProcessGroup.Builder builder(int rank, int size) {
        return ProcessGroup.builder()
                .rank(rank)
                .size(size)
                .timeout(Duration.ofMinutes(1))
                .option("address", "127.0.0.1")
                .option("host", hostOf(rank))
                .option("transport", offersSharedMemory(rank) ? "auto" : "tcp");
    }

    private static <T> T runRank(
            ProcessGroup.Builder builder, RankFunction<T> body, CompletableFuture<Throwable> firstFailure) {
        try (ProcessGroup group = builder.open()) {
            try {
                return body.apply(group);
            } catch (Throwable e) {
                firstFailure.complete(e);
                group.abort(e.toString());
            }
        } catch (RuntimeException e) {
            firstFailure.complete(e);
        }
        return null;
    }
}
