package io.lockstep.scenarios;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;

import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.testing.Placement;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.ServerSocket;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AddressesTest {
    @ParameterizedTest
    @CsvSource({"127.0.0.1, 127.0.0.2", "::1, ::1", "[::1], 127.0.0.1", "127.0.0.1, ::1"})
    void ranksConnectWhateverAddressEachHas(String first, String second) throws IOException {
        if ((first + second).contains(":")) {
            assumeThat(NetworkInterface.getByInetAddress(InetAddress.getAllByName("::1")[0]))
                    .as("IPv6 on loopback")
                    .isNotNull();
        }
        assertThat(Placement.TCP.run(
                        2,
                        (rank, builder) -> builder.option("address", rank == 0 ? first : second),
                        AddressesTest::sum))
                .containsOnly(3L);
    }

    @Test
    void anAddressThatTheMachineDoesNotOwnNamesTheOptions() {
        // It is reserved for documentation, and is only bound, never dialled.
        assertThatThrownBy(() ->
                        ProcessGroup.builder().option("address", "192.0.2.250").spawn(2, AddressesTest::sum))
                .hasMessageContainingAll("cannot listen on 192.0.2.250", "'address' or 'interface'");
    }

    @Test
    void sixteenGroupsShareARangeWhoseFirstPortIsTaken() throws IOException {
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            String range = taken.getLocalPort() + "-" + Math.min(65_535, taken.getLocalPort() + 400);
            CountDownLatch allOpen = new CountDownLatch(32);
            List<CompletableFuture<List<Long>>> groups = IntStream.range(0, 16)
                    .mapToObj(i -> CompletableFuture.supplyAsync(
                            () -> Placement.TCP.run(2, (rank, builder) -> builder.option("ports", range), group -> {
                                allOpen.countDown();
                                allOpen.await();
                                return sum(group);
                            }),
                            task -> new Thread(task).start()))
                    .toList();

            assertThat(groups).allSatisfy(group -> assertThat(group.join()).containsExactly(3L, 3L));
        }
    }

    private static long sum(ProcessGroup group) {
        return group.allReduce(group.rank() + 1L, ReduceOp.SUM);
    }
}
