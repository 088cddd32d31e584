package io.lockstep;

import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.floats;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class SplitTest {
    @Test
    void ordersByKeyAndThenByRankAndSplitsAgain() {
        int[] colors = {-7, 1, -7, -7, 1};
        int[] keys = {5, 0, -1, 5, 0};
        assertThat(ProcessGroup.spawn(5, group -> {
                    ProcessGroup part = group.split(colors[group.rank()], keys[group.rank()]);
                    ProcessGroup pair = part.split(rank -> rank / 2);
                    return part.objects().allGather(group.rank()) + " "
                            + pair.objects().allGather(group.rank());
                }))
                .containsExactly(
                        "[2, 0, 3] [2, 0]", "[1, 4] [1, 4]", "[2, 0, 3] [2, 0]", "[2, 0, 3] [3]", "[1, 4] [1, 4]");
    }

    @Test
    void aRankThatThrowsReleasesThoseWhoWaitInItsSubgroups() {
        CyclicBarrier allHaveSplit = new CyclicBarrier(4);
        CompletableFuture<CollectiveException> seen = new CompletableFuture<>();
        CollectiveException failure = failureOf(() -> ProcessGroup.spawn(4, group -> {
            ProcessGroup row = group.split(rank -> rank / 2);
            allHaveSplit.await();
            if (group.rank() == 3) {
                throw new IllegalStateException("bad row 17");
            }
            return group.rank() == 2 && seen.complete(failureOf(row::barrier));
        }));
        assertThat(failure.failedRank()).hasValue(3);
        assertThat(seen.join()).hasMessageContainingAll("group 'world/1:1'", "bad row 17");
    }

    @Test
    void aSubgroupFailsAndClosesAlone() {
        assertThat(ProcessGroup.spawn(2, group -> {
                    Tensor tensor = floats(group, 100_000).fill(1);
                    try (ProcessGroup all = group.split(0, 0)) {
                        all.allReduce(tensor, ReduceOp.SUM);
                        group.barrier();
                        all.abort("enough");
                        assertThat(failureOf(all::barrier)).hasMessageContaining("enough");
                    }
                    group.allReduce(tensor, ReduceOp.SUM);
                    return tensor.toFloatArray()[99_999];
                }))
                .containsExactly(4f, 4f);
    }

    @Test
    void nobodyWritesToATensorOnceItsCallHasFailed() {
        ProcessGroup.spawn(3, group -> {
            Tensor tensor = floats(group, 1 << 22);
            for (int round = 0; round < 20; round++) {
                try (ProcessGroup doomed = group.split(0, 0)) {
                    tensor.fill(1);
                    group.barrier();
                    if (group.rank() == 0) {
                        CompletableFuture.delayedExecutor(250L * round, TimeUnit.MICROSECONDS)
                                .execute(() -> doomed.abort("now"));
                    }
                    assertThat(failureOf(() -> reduceUntilFailure(doomed, tensor)))
                            .hasMessageContaining("now");
                    group.allReduce(tensor.fill(0), ReduceOp.SUM);
                    assertThat(Arrays.mismatch(tensor.toFloatArray(), new float[1 << 22]))
                            .isEqualTo(-1);
                }
            }
            return null;
        });
    }

    private static void reduceUntilFailure(ProcessGroup group, Tensor tensor) {
        while (true) {
            group.allReduce(tensor, ReduceOp.MAX);
        }
    }

    @Test
    void anExceptionThatClosesASubgroupOnItsWayIsStillTheCause() {
        CollectiveException failure = failureOf(() -> ProcessGroup.spawn(4, group -> {
            try (ProcessGroup row = group.split(rank -> rank / 2)) {
                group.barrier();
                if (group.rank() == 3) {
                    throw new IllegalStateException("bad row 17");
                }
                row.barrier();
                return failureOf(group::barrier);
            } finally {
                if (group.rank() == 3) {
                    // Its peer aborts the world once it has reported that this rank left.
                    assertThat(failureOf(group::barrier)).hasMessageContaining("rank 2");
                }
            }
        }));
        assertThat(failure).hasMessageContainingAll("rank 3", "bad row 17");
    }

    @Test
    void aFailureInASubgroupBlamesTheRankByItsOutermostNumber() {
        List<CollectiveException> failures = ProcessGroup.spawn(4, group -> {
            ProcessGroup row = group.split(rank -> rank / 2);
            if (group.rank() == 3) {
                row.abort("bad row 17");
            }
            return failureOf(row::barrier);
        });
        assertThat(failures.get(2).failedRank()).hasValue(3);
        assertThat(failures.get(2)).hasMessageContaining("its rank 1 is rank 3 of the outermost group");
    }

    @Test
    void closesWithItsParent() {
        List<ProcessGroup> subgroups = ProcessGroup.spawn(2, group -> group.split(0, 0));
        assertThatIllegalStateException().isThrownBy(subgroups.get(0)::barrier).withMessageContaining("closed");
    }

    @Test
    void aSplitNeverPairsWithAnotherCall() {
        assertThat(ProcessGroup.spawn(
                        2,
                        group -> failureOf(() -> {
                            if (group.rank() == 0) {
                                group.split(0, 0);
                            } else {
                                group.allGather(group.allocate(DType.UINT8, 16), group.allocate(DType.UINT8, 8));
                            }
                        })))
                .allSatisfy(failure -> assertThat(failure).hasMessageContaining("allGather #1 [split]"));
    }
}
