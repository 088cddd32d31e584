package io.lockstep.scenarios;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lockstep.ReduceOp;
import io.lockstep.testing.Fixtures;
import io.lockstep.testing.Placement;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Logger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The late rank comes once the stall has been logged, so a log that came only at the timeout would fail the group. */
class StallTest {
    private final Logger logger = Logger.getLogger("io.lockstep.internal.group.StallWatch");
    private final List<String> lines = new CopyOnWriteArrayList<>();

    @BeforeEach
    void listen() {
        logger.setFilter(record -> !lines.add(record.getMessage()));
    }

    @AfterEach
    void stopListening() {
        logger.setFilter(null);
    }

    @Test
    void theLowestRankThatWaitsNamesWhoHasNotArrived() {
        List<Long> sums =
                Placement.UNEVEN_HOSTS.run(4, (rank, builder) -> builder.timeout(Duration.ofSeconds(6)), group -> {
                    group.barrier();
                    if (group.rank() == 3) {
                        await().until(() -> !lines.isEmpty());
                    }
                    return group.allReduce(1L, ReduceOp.SUM);
                });

        assertThat(sums).containsOnly(4L);
        assertThat(lines)
                .singleElement()
                .asString()
                .matches(
                        "allReduce #2 has waited \\S+ s on rank 0 of group 'world': rank 3 on host host-1 has not arrived. It times out after 6.0 s");
    }

    @Test
    void aReceiveNamesItsSender() {
        Placement.TCP.run(2, (rank, builder) -> builder.timeout(Duration.ofSeconds(6)), group -> {
            if (group.rank() == 0) {
                await().until(() -> !lines.isEmpty());
                group.send(Fixtures.floats(group, 1), 1, 9);
            } else {
                group.recv(Fixtures.floats(group, 1), 0, 9);
            }
            return null;
        });

        assertThat(lines.get(0)).startsWith("recv from rank 0 (tag 9) has waited");
    }
}
