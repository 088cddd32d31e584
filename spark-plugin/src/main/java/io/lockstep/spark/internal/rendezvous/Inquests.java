package io.lockstep.spark.internal.rendezvous;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Gathers where each rank of a failed group was. An inquest ends when all have told, or a moment after the first. */
final class Inquests {
    static final Duration LENGTH = Duration.ofMillis(300);

    private final Map<String, Inquest> open = new HashMap<>();

    /** Returns each rank's words, which are null for one that has not told. */
    synchronized CompletableFuture<String[]> join(String stageAttempt, int rank, int size, String words) {
        Inquest inquest = open.get(stageAttempt);
        if (inquest == null) {
            inquest = start(stageAttempt, size);
        }
        inquest.words[rank] = words;
        if (++inquest.told == size) {
            end(stageAttempt, inquest);
        }
        return inquest.reply;
    }

    private Inquest start(String stageAttempt, int size) {
        Inquest inquest = new Inquest(size);
        open.put(stageAttempt, inquest);
        CompletableFuture.delayedExecutor(LENGTH.toMillis(), TimeUnit.MILLISECONDS, Runnable::run)
                .execute(() -> end(stageAttempt, inquest));
        return inquest;
    }

    private synchronized void end(String stageAttempt, Inquest inquest) {
        open.remove(stageAttempt, inquest);
        inquest.reply.complete(inquest.words);
    }

    private static final class Inquest {
        final String[] words;
        final CompletableFuture<String[]> reply = new CompletableFuture<>();
        int told;

        Inquest(int size) {
            words = new String[size];
        }
    }
}
