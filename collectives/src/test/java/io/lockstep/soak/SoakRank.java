package io.lockstep.soak;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lockstep.CollectiveException;
import io.lockstep.ProcessGroup;
import io.lockstep.Rendezvous;
import io.lockstep.testing.Fixtures;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A process that plays one rank in round after round. It reads a seed, and prints "open" and then an {@link Ending}.
 * A wrong result ends the process.
 */
final class SoakRank {
    /** Times are of the machine's monotonic clock, and 0 where there is none. */
    record Ending(long faultNanos, long releaseNanos, long checked, int blamed, String message) {
        static Ending parse(String line) {
            String[] words = line.split(" ", 5);
            return new Ending(
                    Long.parseLong(words[0]),
                    Long.parseLong(words[1]),
                    Long.parseLong(words[2]),
                    Integer.parseInt(words[3]),
                    words[4]);
        }

        String line() {
            return faultNanos + " " + releaseNanos + " " + checked + " " + blamed + " " + message.replace('\n', ' ');
        }
    }

    private SoakRank() {}

    /** Takes its rank, and the folder to meet in. */
    public static void main(String[] args) throws IOException {
        int rank = Integer.parseInt(args[0]);
        Fixtures.alone().close();
        System.out.println("started");
        BufferedReader seeds = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String seed = seeds.readLine(); seed != null; seed = seeds.readLine()) {
            Round round = Round.of(Long.parseLong(seed));
            ProcessGroup.Builder builder = round.placement()
                    .builder(rank, round.size())
                    .rendezvous(patient(Rendezvous.directory(Path.of(args[1], seed))))
                    .timeout(round.timeout());
            Ending ending;
            try (ProcessGroup group = builder.open()) {
                System.out.println("open");
                ending = play(round, group);
            }
            System.out.println(ending.line());
        }
    }

    private static Rendezvous patient(Rendezvous meeting) {
        return (rank, size, card, timeout) -> meeting.exchange(rank, size, card, timeout.plusMinutes(1));
    }

    private static Ending play(Round round, ProcessGroup group) {
        boolean isVictim = group.rank() == round.victim();
        AtomicLong faultNanos = new AtomicLong();
        Runnable abort = () -> {
            faultNanos.set(System.nanoTime());
            group.abort("bad row 17");
        };
        CheckedCalls calls = new CheckedCalls(group, round.seed());
        try {
            group.barrier();
            if (isVictim && round.fault() == Round.Fault.IS_ABORTED) {
                CompletableFuture.delayedExecutor(round.millisBefore(), TimeUnit.MILLISECONDS)
                        .execute(abort);
            }
            boolean stops =
                    isVictim && (round.fault() == Round.Fault.THROWS || round.fault() == Round.Fault.RETURNS_EARLY);
            for (int step = 0; !stops || step < round.callsBefore(); step++) {
                calls.step();
            }
            faultNanos.set(System.nanoTime());
            if (round.fault() == Round.Fault.THROWS) {
                abort.run();
            }
            return new Ending(faultNanos.get(), 0, calls.checked(), -1, "stopped");
        } catch (CollectiveException e) {
            return new Ending(
                    faultNanos.get(),
                    System.nanoTime(),
                    calls.checked(),
                    e.failedRank().orElse(-1),
                    e.getMessage());
        }
    }
}
