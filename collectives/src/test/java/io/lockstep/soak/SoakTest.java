package io.lockstep.soak;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.soak.Round.Fault;
import io.lockstep.soak.SoakRank.Ending;
import io.lockstep.testing.Accelerators;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.DisabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/** Random programs with random faults, on processes that live through all the faults that they are not killed in. */
class SoakTest {
    private static final long FIRST_SEED = Long.getLong("soak.seed", 0);
    private static final int FAULTS = Integer.getInteger("soak.faults", 10);
    private static final String BACKEND = System.getProperty("soak.backend", "cpu");
    // One of each kind.
    private static final int FAULTS_ON_A_DOUBLE = Fault.values().length;

    @TempDir
    Path folder;

    private final List<RankProcess> ranks = new ArrayList<>();
    private final Map<Fault, List<Double>> releaseMillis = new EnumMap<>(Fault.class);
    private String backend = BACKEND;
    private long checked;
    private int stuck;
    private long logBytesRead;

    @AfterEach
    void endProcesses() {
        ranks.forEach(RankProcess::close);
    }

    @Test
    @Timeout(value = 1, unit = TimeUnit.DAYS) // Each step has a limit of its own.
    void noFaultGivesAHangACrashOrAWrongResult() throws Exception {
        soak(FAULTS);
    }

    @Test
    @DisabledIfSystemProperty(named = "soak.backend", matches = ".*", disabledReason = "The other test has a back end")
    void norDoesOneOnADevice() throws Exception {
        backend = "nccl";
        soak(FAULTS_ON_A_DOUBLE);
        assertThat(Files.readString(doublesLog())).contains("ncclAllReduce");
    }

    private void soak(int faults) throws IOException, InterruptedException {
        for (int rank = 0; rank < Round.MOST_RANKS; rank++) {
            ranks.add(start(rank));
        }
        for (long seed = FIRST_SEED; seed < FIRST_SEED + faults; seed++) {
            try {
                play(Round.of(seed));
                assertThat(newViolations()).isEmpty();
            } catch (AssertionError e) {
                throw new AssertionError("On " + backend + ", in " + Round.of(seed), e);
            }
        }
        assertThat(checked).isPositive();
        System.out.printf("%s: %d faults, %d results checked, %d devices stuck%n", backend, faults, checked, stuck);
        releaseMillis.forEach((fault, millis) -> {
            millis.sort(null);
            System.out.printf(
                    "%s: %d survivors released, median %.0f ms, slowest %.0f ms%n",
                    fault, millis.size(), millis.get(millis.size() / 2), millis.get(millis.size() - 1));
        });
    }

    private RankProcess start(int rank) throws IOException {
        return new RankProcess(rank, folder, backend, doublesLog());
    }

    /** It outlives a process that is killed. */
    private Path doublesLog() {
        return folder.resolve("doubles.log");
    }

    private List<String> newViolations() throws IOException {
        if (Files.notExists(doublesLog())) {
            return List.of();
        }
        try (InputStream log = Files.newInputStream(doublesLog())) {
            log.skipNBytes(logBytesRead);
            byte[] news = log.readAllBytes();
            logBytesRead += news.length;
            return new String(news, UTF_8)
                    .lines()
                    .filter(line -> line.contains(" violation "))
                    .toList();
        }
    }

    private void play(Round round) throws IOException, InterruptedException {
        List<RankProcess> players = List.copyOf(ranks.subList(0, round.size()));
        RankProcess victim = players.get(round.victim());
        Files.createDirectory(folder.resolve(String.valueOf(round.seed())));
        for (RankProcess player : players) {
            player.awaitStart();
        }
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
        if (round.fault() == Fault.IS_FROZEN) {
            victim.signal("CONT");
            checked += Ending.parse(victim.nextLine()).checked();
        }
        for (int rank = 0; rank < round.size(); rank++) {
            if ((round.fault() == Fault.IS_KILLED && rank == round.victim()) || isStuck(players.get(rank))) {
                ranks.set(rank, start(rank)).close();
            }
        }
    }

    /** Only a vendor that cannot abort may leave a device stuck, and then only a new process mends it. */
    private boolean isStuck(RankProcess player) throws IOException, InterruptedException {
        String state = player.nextLine();
        if (state.equals(SoakRank.READY)) {
            return false;
        }
        assertThat(Accelerators.valueOf(backend.toUpperCase(Locale.ROOT)).canAbort())
                .as(state)
                .isFalse();
        stuck++;
        return true;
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
