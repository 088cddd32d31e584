package io.lockstep;

import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.floats;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.lockstep.testing.Placement;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BuilderTest {
    private static final RankFunction<Long> COUNT_RANKS = group -> group.allReduce(1L, ReduceOp.SUM);

    @Test
    void spawnGivesResultsInRankOrderAndTakesNull() {
        assertThat(ProcessGroup.spawn(3, group -> group.rank() == 1 ? null : group.toString()))
                .containsExactly("rank 0 of group 'world'", null, "rank 2 of group 'world'");
    }

    @Test
    void aBlockingCallAllocatesNothing() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        assertThat(ProcessGroup.spawn(2, group -> {
                    Tensor part = floats(group, 2);
                    Tensor whole = floats(group, 4);
                    long before = 0;
                    // The first calls fill the history's ring.
                    for (int call = -1000; call < 5000; call++) {
                        before = call == 0 ? threads.getCurrentThreadAllocatedBytes() : before;
                        group.allReduce(part, ReduceOp.SUM);
                        group.allGather(whole, part);
                    }
                    return (threads.getCurrentThreadAllocatedBytes() - before) / 10_000;
                }))
                .as("bytes a call")
                .containsOnly(0L);
    }

    @Test
    void aGroupIsOnTheCpuUnlessToldOtherwise() {
        assertThat(ProcessGroup.builder()
                        .name("mesh")
                        .timeout(ChronoUnit.FOREVER.getDuration())
                        .spawn(
                                2,
                                group -> List.of(
                                        group.name(), group.backend(), group.device(), COUNT_RANKS.apply(group))))
                .containsOnly(List.of("mesh", "cpu", Device.CPU, 2L));
    }

    @ParameterizedTest
    @CsvSource({"SHARED_MEMORY, shm", "TCP, tcp", "A_HOST_EACH, tcp", "INTERLEAVED_HOSTS, shm tcp"})
    void reportsTheTransportsThatCarriedTheData(Placement placement, String transports) {
        List<Map<String, Long>> sent = placement.run(4, group -> {
            group.allReduce(floats(group, 1 << 18), ReduceOp.SUM);
            group.close();
            return group.bytesSent();
        });
        assertThat(sent).allSatisfy(bytes -> {
            assertThat(bytes).containsOnlyKeys(transports.split(" ", -1));
            assertThat(bytes.values()).allMatch(each -> each >= 1 << 19);
        });
    }

    @ParameterizedTest
    @CsvSource({"address, ::1", "address, 127.0.0.2", "interface, lo"})
    void oneRankMayListenElsewhere(String key, String value) {
        assertThat(Placement.TCP.run(
                        2,
                        (rank, builder) -> builder.option(rank == 0 ? key : "ports", rank == 0 ? value : "0"),
                        COUNT_RANKS))
                .containsExactly(2L, 2L);
    }

    @Test
    void takesOnlyPortsOfTheRange() throws IOException {
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            int port = taken.getLocalPort();
            assertThat(ProcessGroup.builder()
                            .option("ports", port + "-" + (port + 50))
                            .spawn(3, COUNT_RANKS))
                    .containsOnly(3L);
            assertThat(failureOf(() ->
                            ProcessGroup.builder().option("ports", "" + port).spawn(2, COUNT_RANKS)))
                    .hasMessageContaining("ports " + port + " to " + port + " are all in use");
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "trasport | tcp | Unknown option 'trasport': the options are [transport,",
                "transport | udp | Invalid transport 'udp': use auto or tcp",
                "reproducible | yes | Invalid reproducible 'yes'",
                "ports | 9-1 | Invalid ports '9-1'",
                "ports | 70000 | Invalid ports '70000'",
                "interface | nosuch0 | Invalid interface 'nosuch0': this machine has ["
            })
    void refusesABadOption(String key, String value, String message) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ProcessGroup.builder().option(key, value).spawn(2, COUNT_RANKS))
                .withMessageContaining(message);
    }

    @Test
    void saysWhatIsMissingOrWrong() {
        assertThatIllegalStateException()
                .isThrownBy(ProcessGroup.builder().size(2)::open)
                .withMessageContaining("rank(r)");
        assertThatIllegalStateException()
                .isThrownBy(ProcessGroup.builder().rank(0).size(2)::open)
                .withMessageContaining("rendezvous");
        assertThatIllegalArgumentException()
                .isThrownBy(ProcessGroup.builder().rank(2).size(2)::open)
                .withMessageContaining("rank 2 for 2 ranks");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ProcessGroup.spawn(0, COUNT_RANKS))
                .withMessageContaining("size 0");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ProcessGroup.builder().backend("gloo").spawn(1, COUNT_RANKS))
                .withMessageContaining("no back end named 'gloo'; the back ends are [cpu");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ProcessGroup.builder()
                        .backend("cpu")
                        .device(Device.parse("npu:3"))
                        .spawn(1, COUNT_RANKS))
                .withMessageContaining("runs on cpu, not on npu:3");
    }

    @Test
    void ranksMustAgreeOnReproducible() {
        assertThatThrownBy(() -> Placement.TCP.run(
                        2, (rank, builder) -> builder.option("reproducible", "" + (rank == 1)), COUNT_RANKS))
                .hasMessageContaining("ranks 0 and 1 differ in 'reproducible'");
    }
}
