package io.lockstep.internal.group;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * Work that other libraries' streams have been made to wait for. They may have computed with its result before the
 * ranks confirmed it, so the group must not close quietly unless it succeeded. Thread-safe.
 */
final class StreamWaits {
    private final Deque<Ticket> tickets = new ArrayDeque<>();

    synchronized void add(Ticket ticket) {
        while (!tickets.isEmpty() && tickets.element().hasSucceeded()) {
            tickets.remove();
        }
        tickets.add(ticket);
    }

    /** Waits for all of it, and throws its failure unless somebody has been told of that. */
    void confirm() {
        List<Ticket> all = takeAll();
        if (all.stream().noneMatch(Ticket::hasReportedFailure)) {
            all.forEach(Ticket::awaitLaunched);
        }
    }

    private synchronized List<Ticket> takeAll() {
        List<Ticket> all = List.copyOf(tickets);
        tickets.clear();
        return all;
    }
}
