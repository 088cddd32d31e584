package io.lockstep.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.soak.Round.Fault;
import io.lockstep.soak.SoakRank.Ending;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Random programs with random faults, on processes that live through all the faults that they are not killed in. */
class SoakTest {
    private static final long FIRST_SEED = Long.getLong("soak.seed", 0);
    private static final int FAULTS = Integer.getInteger("soak.faults", 10);

    @TempDir
    Path folder;

    private final List<RankProcess> ranks = new ArrayList<>();
    private final Map<Fault, List<Double>> releaseMillis = new EnumMap<>(Fault.class);
    private long checked;

    @AfterEach
    void endProcesses() {
        ranks.forEach(RankProcess::close);
    }

    @Test
    @Timeout(value = 1, unit = TimeUnit.DAYS) // Each step has a limit of its own.
    void noFaultGivesAHangACrashOrAWrongResult() throws Exception {
        for (int rank = 0; rank < Round.MOST_RANKS; rank++) {
            ranks.add(new RankProcess(rank, folder));
        }
        for (long seed = FIRST_SEED; seed < FIRST_SEED + FAULTS; seed++) {
            try {
                play(Round.of(seed));
            } catch (AssertionError e) {
                throw new AssertionError("In " + Round.of(seed), e);
            }
        }
        assertThat(checked).isPositive();
        System.out.printf("%d faults, %d results checked%n", FAULTS, checked);
        releaseMillis.forEach((fault, millis) -> {
            millis.sort(null);
            System.out.printf(
                    "%s: %d survivors released, median %.0f ms, slowest %.0f ms%n",
                    fault, millis.size(), millis.get(millis.size() / 2), millis.get(millis.size() - 1));
        });
    }

    private void play(Round round) throws IOException, InterruptedException {
        List<RankProcess> players = List.copyOf(ranks.subList(0, round.size()));
        RankProcess victim = players.get(round.victim());
        Files.createDirectory(folder.resolve(String.valueOf(round.seed())));
        for (RankProcess player : players) {
            player.begin(round);
        }
        for (RankProcess player : players) {
            assertThat(player.nextLine()).isEqualTo("open");
        }
        long faultNanos = strike(round, victim);
        for (RankProcess player : players) {
            if (player != victim) {
                check(round, Ending.parse(player.nextLine()), faultNanos);
            }
        }
        if (round.fault() == Fault.IS_KILLED) {
            ranks.set(round.victim(), new RankProcess(round.victim(), folder));
        } else if (round.fault() == Fault.IS_FROZEN) {
            victim.signal("CONT");
            checked += Ending.parse(victim.nextLine()).checked();
        }
    }

    /** Returns when the fault came. */
    private long strike(Round round, RankProcess victim) throws IOException, InterruptedException {
        if (round.fault() != Fault.IS_KILLED && round.fault() != Fault.IS_FROZEN) {
            Ending ending = Ending.parse(victim.nextLine());
            checked += ending.checked();
            assertThat(ending.faultNanos()).as(ending.message()).isNotZero();
            return ending.faultNanos();
        }
        Thread.sleep(round.millisBefore());
        long now = System.nanoTime();
        if (round.fault() == Fault.IS_KILLED) {
            victim.close();
        } else {
            victim.signal("STOP");
        }
        return now;
    }

    private void check(Round round, Ending survivor, long faultNanos) {
        assertThat(survivor.blamed()).as(survivor.message()).isEqualTo(round.victim());
        if (round.fault() == Fault.THROWS || round.fault() == Fault.IS_ABORTED) {
            assertThat(survivor.message()).contains("bad row 17");
        }
        checked += survivor.checked();
        releaseMillis
                .computeIfAbsent(round.fault(), fault -> new ArrayList<>())
                .add((survivor.releaseNanos() - faultNanos) / 1e6);
    }
}
