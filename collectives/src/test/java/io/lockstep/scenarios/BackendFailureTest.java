package io.lockstep.scenarios;

import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.floats;
import static io.lockstep.testing.Fixtures.tensor;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.CollectiveException;
import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.RankFunction;
import io.lockstep.ReduceOp;
import io.lockstep.Work;
import io.lockstep.testing.MadeUpDeviceProvider;
import io.lockstep.testing.Placement;
import io.lockstep.testing.TransferOnlyProvider;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The fault is on rank 1 alone. Unless a test shortens it, the timeout is longer than the test may take. */
class BackendFailureTest {
    private static final Duration FOR_EVER = Duration.ofHours(1);

    @ParameterizedTest
    @ValueSource(strings = {TransferOnlyProvider.NAME, MadeUpDeviceProvider.NAME})
    void aBackEndThatThrowsFailsEveryRankWithItsMessage(String backend) {
        int before = MadeUpDeviceProvider.liveAllocations();
        assertThat(run(backend, "throw", FOR_EVER, BackendFailureTest::failureOfAllReduce))
                .allSatisfy(failure -> {
                    assertThat(failure).hasMessageContainingAll("allReduce #1", "rank 1", "a wire has snapped");
                    assertThat(failure.failedRank()).hasValue(1);
                });
        assertThat(MadeUpDeviceProvider.liveAllocations()).isEqualTo(before);
    }

    @Test
    void ranksWhoseBackEndWaitsOnItsHostGroupAreReleasedToo() {
        CountDownLatch released = new CountDownLatch(3);
        List<CollectiveException> failures = run(MadeUpDeviceProvider.NAME, "throw", FOR_EVER, group -> {
            CollectiveException failure = failureOf(() -> group.allReduce(tensor(group, DType.INT32, 1), ReduceOp.SUM));
            released.countDown();
            // Closing the group would release the others in any case.
            assertThat(released.await(20, TimeUnit.SECONDS))
                    .as("all ranks are released")
                    .isTrue();
            return failure;
        });
        assertThat(failures)
                .allSatisfy(failure -> assertThat(failure).hasMessageContainingAll("rank 1", "a wire has snapped"));
    }

    @Test
    void aBackEndThatHangsFailsEveryRankAtTheTimeout() {
        assertThat(run(
                        MadeUpDeviceProvider.NAME,
                        "hang",
                        Duration.ofSeconds(2),
                        BackendFailureTest::failureOfAllReduce))
                .allSatisfy(failure -> assertThat(failure).hasMessageContainingAll("allReduce #1", "timed out"));
    }

    @Test
    void aBackEndThatHangsIsReleasedWhenARankStopsWaiting() {
        List<CollectiveException> failures = run(TransferOnlyProvider.NAME, "hang", FOR_EVER, group -> {
            Work work = group.async().allReduce(floats(group, 9), ReduceOp.SUM);
            return failureOf(() -> work.await(group.rank() == 2 ? Duration.ofMillis(200) : FOR_EVER));
        });
        assertThat(failures).allSatisfy(failure -> assertThat(failure).hasMessageContainingAll("timed out", "rank 2"));
    }

    @Test
    void aBackEndThatCannotOpenOnOneRankReleasesTheOthers() {
        assertThatThrownBy(() -> run(TransferOnlyProvider.NAME, "open", FOR_EVER, ProcessGroup::rank))
                .cause()
                .isInstanceOf(CollectiveException.class)
                .hasMessageContainingAll("Cannot open back end 'transfer-only'", "rank 1", "not plugged in");
    }

    private static CollectiveException failureOfAllReduce(ProcessGroup group) {
        return failureOf(() -> group.allReduce(floats(group, 9), ReduceOp.SUM));
    }

    private static <T> List<T> run(String backend, String fault, Duration timeout, RankFunction<T> body) {
        return Placement.SHARED_MEMORY.run(
                3,
                (rank, builder) -> builder.backend(backend).timeout(timeout).option("fault", rank == 1 ? fault : ""),
                body);
    }
}
