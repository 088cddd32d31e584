package io.lockstep;

import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.floats;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lockstep.testing.ChildJvm;
import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Rank 0 is this JVM, and rank 1 another that sums twos until the group fails. */
class SeparateProcessTest {
    private static final int COUNT = 1 << 20;

    @TempDir
    Path folder;

    private Process peer;

    static final class Peer {
        private Peer() {}

        public static void main(String[] args) {
            try (ProcessGroup group = rank(1, Path.of(args[0]), args[1]).open()) {
                Tensor tensor = floats(group, COUNT);
                while (true) {
                    group.allReduce(tensor.fill(2), ReduceOp.SUM);
                }
            }
        }
    }

    private static ProcessGroup.Builder rank(int rank, Path folder, String transport) {
        return ProcessGroup.builder()
                .rank(rank)
                .size(2)
                .rendezvous(Rendezvous.directory(folder))
                .timeout(Duration.ofMinutes(1))
                .option("address", "127.0.0.1")
                .option("transport", transport);
    }

    private void startPeer(String transport) throws IOException {
        peer = ChildJvm.quick(Peer.class, folder.toString(), transport)
                .redirectError(Redirect.DISCARD)
                .start();
    }

    @AfterEach
    void endPeer() throws InterruptedException {
        if (peer != null) {
            peer.destroyForcibly().waitFor();
        }
    }

    @ParameterizedTest
    @CsvSource({"auto, shm", "tcp, tcp"})
    void sumsWithAnotherProcessAndHearsOfItsDeath(String option, String transport) throws Exception {
        startPeer(option);
        try (ProcessGroup group = rank(0, folder, option).open()) {
            Tensor tensor = floats(group, COUNT).fill(1);
            group.allReduce(tensor, ReduceOp.SUM);
            assertThat(tensor.toFloatArray()).containsOnly(3);
            assertThat(group.bytesSent()).containsOnlyKeys(transport);
            assertThat(folder).isEmptyDirectory();

            peer.destroyForcibly().waitFor();
            CollectiveException failure = failureOf(() -> group.allReduce(tensor, ReduceOp.SUM));
            assertThat(failure).hasMessageFindingMatch("rank 1 on host \\S+ died");
        }
    }

    @Test
    void aFolderServesAgainAfterARankWasKilledInIt() throws Exception {
        startPeer("auto");
        Thread lonely = new Thread(() -> failureOf(rank(0, folder, "auto").size(3)::open));
        lonely.start();
        await().until(() -> new File(folder.toString()).list((parent, name) -> name.startsWith("card")).length == 1);
        endPeer();
        lonely.interrupt();
        lonely.join();

        startPeer("auto");
        try (ProcessGroup group = rank(0, folder, "auto").open()) {
            Tensor tensor = floats(group, COUNT);
            group.allReduce(tensor, ReduceOp.SUM);
            assertThat(tensor.toFloatArray()).containsOnly(2);
        }
    }

    @Test
    void theRendezvousNamesWhoHasNotCome() {
        assertThat(failureOf(rank(0, folder, "auto").size(3).timeout(Duration.ofMillis(50))::open))
                .hasMessageContaining("ranks [1, 2] of 3 have not come");
        assertThat(failureOf(rank(1, folder, "auto").timeout(Duration.ofMillis(50))::open))
                .hasMessageContaining("ranks [0] of 2 have not come");
    }
}
