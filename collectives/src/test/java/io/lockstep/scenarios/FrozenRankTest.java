package io.lockstep.scenarios;

import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.floats;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.CollectiveException;
import io.lockstep.ProcessGroup;
import io.lockstep.Rendezvous;
import io.lockstep.testing.ChildJvm;
import io.lockstep.testing.Command;
import io.lockstep.testing.Placement;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rank 0 waits for rank 1, which might be waiting for rank 2, whose process is frozen. */
class FrozenRankTest {
    static final class Last {
        private Last() {}

        public static void main(String[] args) throws IOException {
            try (ProcessGroup group = open(2, Path.of(args[0]))) {
                System.out.println(group.rank());
                System.in.readAllBytes();
            }
        }
    }

    private static ProcessGroup open(int rank, Path folder) {
        Rendezvous meeting = Rendezvous.directory(folder);
        return Placement.SHARED_MEMORY
                .builder(rank, 3)
                .rendezvous((own, size, card, timeout) -> meeting.exchange(own, size, card, Duration.ofMinutes(1)))
                .timeout(Duration.ofSeconds(rank == 0 ? 1 : 60))
                .open();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theFrozenRankIsBlamedWhateverCallTimesOut(boolean isCollective, @TempDir Path folder) throws Exception {
        Process last = ChildJvm.quick(Last.class, folder.toString()).start();
        CompletableFuture<ProcessGroup> opening = CompletableFuture.supplyAsync(() -> open(1, folder));
        try (ProcessGroup group = open(0, folder);
                ProcessGroup idle = opening.join()) {
            assertThat(last.getInputStream().read()).isEqualTo('2');
            new Command(List.of("sh", "-c", "kill -STOP " + last.pid())).succeed();

            CollectiveException failure =
                    failureOf(isCollective ? group::barrier : () -> group.recv(floats(group, 1), idle.rank()));

            assertThat(failure)
                    .hasMessageContainingAll("rank 1 on host host-0 has not", "rank 2 on host host-0 does not answer");
            assertThat(failure.failedRank()).hasValue(2);
        } finally {
            last.destroyForcibly();
        }
    }
}
