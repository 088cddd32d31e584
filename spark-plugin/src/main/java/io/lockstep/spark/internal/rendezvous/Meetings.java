package io.lockstep.spark.internal.rendezvous;

import io.lockstep.spark.internal.cluster.Attempt;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/**
 * The stage attempts whose ranks are still arriving. A meeting is forgotten as soon as it ends: when the last rank
 * comes, when one leaves, or at its timeout, which also covers ranks that all died while they waited.
 */
final class Meetings {
    private static final int MAX_RANKS_NAMED = 32;

    private final Map<Attempt, Meeting> open = new HashMap<>();
    private final BiConsumer<Meetings, Message.Join> onStart;

    /** Tells of each meeting's first request. */
    Meetings(BiConsumer<Meetings, Message.Join> onStart) {
        this.onStart = onStart;
    }

    /** Returns the reply to come: all the cards as {@code byte[][]}, or a {@code String} that says why not. */
    synchronized CompletableFuture<Object> join(Message.Join request) {
        Meeting meeting = open.get(request.attempt());
        if (meeting == null) {
            meeting = start(request);
        }
        meeting.cards[request.rank()] = request.card();
        if (++meeting.arrived == request.size()) {
            end(request.attempt(), meeting, meeting.cards);
        }
        return meeting.reply;
    }

    synchronized void leave(Message.Leave leave) {
        missingFrom(leave.attempt())
                .ifPresent(
                        missing -> fail(leave.attempt(), "rank " + leave.rank() + " stopped waiting for " + missing));
    }

    synchronized void fail(Attempt attempt, String reason) {
        Meeting meeting = open.get(attempt);
        if (meeting != null) {
            end(attempt, meeting, reason);
        }
    }

    /** Names the ranks that have not come, unless the meeting is over. */
    synchronized Optional<String> missingFrom(Attempt attempt) {
        return Optional.ofNullable(open.get(attempt)).map(Meetings::missing);
    }

    synchronized int count() {
        return open.size();
    }

    private Meeting start(Message.Join request) {
        Meeting meeting = new Meeting(request.size());
        open.put(request.attempt(), meeting);
        var unused = meeting.timer
                .completeOnTimeout(true, request.timeout().toMillis(), TimeUnit.MILLISECONDS)
                .thenRun(() -> expire(request, meeting));
        onStart.accept(this, request);
        return meeting;
    }

    private synchronized void expire(Message.Join first, Meeting meeting) {
        end(
                first.attempt(),
                meeting,
                missing(meeting) + " of " + first.size() + " did not arrive within "
                        + first.timeout().toMillis()
                        + " ms. Every task of the stage must open the group; if one is just slow, raise"
                        + " spark.lockstep.timeout");
    }

    private void end(Attempt attempt, Meeting meeting, Object reply) {
        open.remove(attempt, meeting);
        meeting.reply.complete(reply);
        // Completing the timer is what takes its task, and with it the cards, out of the JDK's queue.
        meeting.timer.cancel(false);
    }

    private static String missing(Meeting meeting) {
        List<Integer> ranks = IntStream.range(0, meeting.cards.length)
                .filter(rank -> meeting.cards[rank] == null)
                .boxed()
                .toList();
        if (ranks.size() > MAX_RANKS_NAMED) {
            return "ranks " + ranks.subList(0, MAX_RANKS_NAMED) + " and " + (ranks.size() - MAX_RANKS_NAMED) + " more";
        }
        return ranks.size() == 1 ? "rank " + ranks.get(0) : "ranks " + ranks;
    }

    private static final class Meeting {
        final byte[][] cards;
        final CompletableFuture<Object> reply = new CompletableFuture<>();
        final CompletableFuture<Boolean> timer = new CompletableFuture<>();
        int arrived;

        Meeting(int size) {
            cards = new byte[size][];
        }
    }
}
