package io.lockstep;

import static io.lockstep.testing.Fixtures.alone;
import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.floats;
import static io.lockstep.testing.Fixtures.longs;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

class WorkTest {
    /** Runs the body on rank 0 of two. Rank 1 stays in the group, and makes no call. */
    private static void withAnIdlePeer(RankFunction<Object> body) {
        CountDownLatch finished = new CountDownLatch(1);
        ProcessGroup.spawn(2, group -> {
            if (group.rank() == 1) {
                finished.await();
                return null;
            }
            try {
                return body.apply(group);
            } finally {
                finished.countDown();
            }
        });
    }

    @Test
    void callsMakeProgressWhileNobodyWaitsForThem() {
        ProcessGroup.spawn(2, group -> {
            Tensor sum = floats(group, 1 << 22).fill(group.rank() + 1);
            Tensor message = floats(group, 1 << 22).fill(group.rank() + 1);
            Work collective = group.async().allReduce(sum, ReduceOp.SUM);
            Work transfer = group.rank() == 0
                    ? group.async().send(message, 1)
                    : group.async().recv(message, 0);
            await().until(() -> collective.isCompleted() && transfer.isCompleted());
            assertThat(sum.slice(sum.count() - 1, 1).toFloatArray()).containsExactly(3);
            assertThat(message.slice(sum.count() - 1, 1).toFloatArray()).containsExactly(1);
            return null;
        });
    }

    @Test
    void whatIsChainedToAFutureMayBlockOnTheGroup() {
        assertThat(ProcessGroup.spawn(2, group -> {
                    Tensor tensor = longs(group, 1);
                    return group.async()
                            .allReduce(tensor, ReduceOp.SUM)
                            .future()
                            .thenApply(done -> group.allReduce(tensor.toLongArray()[0], ReduceOp.SUM))
                            .join();
                }))
                .containsExactly(4L, 4L);
    }

    @Test
    void whatIsChainedToAFutureDoesNotHoldUpAWait() {
        ProcessGroup.spawn(2, group -> {
            CompletableFuture<Void> waited = new CompletableFuture<>();
            group.groupStart();
            Work work = group.async().barrier();
            CompletableFuture<Void> chained = work.future().thenRun(waited::join);
            group.groupEnd();
            work.await();
            waited.complete(null);
            return assertThat(chained).succeedsWithin(Duration.ofMinutes(1));
        });
    }

    @Test
    void sendsThatWaitForEachOtherThroughTheirFuturesAreFoundOut() {
        assertThat(ProcessGroup.spawn(
                        2,
                        group -> catchThrowable(group.async()
                                .send(longs(group, 1), 1 - group.rank())
                                .future()::join)))
                .allSatisfy(failure -> assertThat(failure).hasMessageContaining("permute"));
    }

    @Test
    void aCloseThatComesJustBeforeALaunchStillEndsTheWork() {
        withAnIdlePeer(group -> {
            Thread closer = new Thread(group::close);
            Work work = group.grouped(() -> {
                group.async().barrier();
                closer.start();
                await().until(() -> closer.getState() == Thread.State.WAITING);
            });
            assertThat(failureOf(work::await)).hasMessageContaining("closed during a call");
            closer.join();
            return null;
        });
    }

    @Test
    void aFutureIsDoneOnceItsWorkHasBeenAwaitedAndCancellingItChangesNothing() {
        ProcessGroup.spawn(2, group -> {
            Pending<Tensor> sum = group.functional().allReduce(longs(group, 2), ReduceOp.SUM);
            sum.future().cancel(true);
            CompletableFuture<Tensor> future = sum.future();
            assertThat(sum.await().toLongArray()).containsExactly(4);
            assertThat(future).isCompletedWithValue(sum.await());
            return null;
        });
    }

    @Test
    void aWaitThatRunsOutNamesWhoIsMissingAndFailsTheGroup() {
        withAnIdlePeer(group -> {
            Work first = group.async().barrier();
            Work second = group.async().barrier();
            assertThat(failureOf(() -> first.await(Duration.ofMillis(50))))
                    .hasMessageFindingMatch(
                            "barrier #1 timed out after 0.05 s on rank 0: rank 1 on host \\S+ has not arrived");
            assertThat(failureOf(second::await)).hasMessageContainingAll("barrier #2 failed", "timed out");
            assertThat(second.future()).isCompletedExceptionally();
            return null;
        });
        withAnIdlePeer(group -> {
            Work receive = group.async().recv(longs(group, 0), 1, 7);
            return assertThat(failureOf(() -> receive.await(Duration.ofMillis(50))))
                    .hasMessageContaining("waiting for [recv from rank 1 (tag 7)]");
        });
    }

    @Test
    void closingATensorWaitsForItsWork() {
        CountDownLatch closed = new CountDownLatch(1);
        ProcessGroup.spawn(2, group -> {
            Tensor tensor = floats(group, 1 << 20).fill(1);
            if (group.rank() == 0) {
                Work work = group.async().allReduce(tensor, ReduceOp.SUM);
                tensor.close();
                floats(group, 1 << 20).fill(50);
                closed.countDown();
                work.await();
            } else {
                closed.await();
                group.allReduce(tensor, ReduceOp.SUM);
                assertThat(tensor.toFloatArray()).containsOnly(2);
            }
            return null;
        });
    }

    @Test
    void closingTheGroupEndsAllItsWork() {
        withAnIdlePeer(group -> {
            List<Work> works = new ArrayList<>();
            works.add(group.async().allReduce(floats(group, 1 << 20), ReduceOp.SUM));
            works.add(group.async().barrier());
            works.add(group.async().recv(floats(group, 1 << 20), 1));
            group.groupStart();
            works.add(group.async().barrier());
            group.close();
            return assertThat(works)
                    .allSatisfy(work -> assertThat(failureOf(work::await)).hasMessageContaining("closed"));
        });
    }

    @Test
    void waitingOrBlockingInsideAnOpenGroupIsAnError() {
        try (ProcessGroup group = alone()) {
            Tensor tensor = longs(group, 1);
            group.groupStart();
            group.groupStart();
            Work work = group.async().allReduce(tensor, ReduceOp.SUM);
            group.groupEnd();
            assertThat(work.isCompleted()).isFalse();
            for (Runnable waits : List.<Runnable>of(
                    work::await,
                    work.future().thenRun(() -> {})::join,
                    group::barrier,
                    () -> group.recv(tensor, 0),
                    () -> group.allReduce(1L, ReduceOp.SUM),
                    () -> group.objects().allGather(1),
                    () -> group.split(0, 0))) {
                assertThatIllegalStateException().isThrownBy(waits::run).withMessageContaining("inside an open group");
            }
            group.groupEnd();
            work.await();
            assertThatIllegalStateException().isThrownBy(group::groupEnd).withMessageContaining("no groupStart");
        }
    }

    @Test
    void aScopedGroupThatThrowsDropsItsOwnCallsAlone() {
        ProcessGroup.spawn(2, group -> {
            Tensor kept = longs(group, 1);
            Tensor dropped = longs(group, 1);
            List<Work> inner = new ArrayList<>();
            group.grouped(() -> {
                        group.async().allReduce(kept, ReduceOp.SUM);
                        assertThatIllegalStateException()
                                .isThrownBy(() -> group.grouped(() -> {
                                    inner.add(group.async().allReduce(dropped, ReduceOp.SUM));
                                    group.groupStart();
                                    throw new IllegalStateException("half way");
                                }))
                                .withMessage("half way");
                    })
                    .await();
            assertThat(failureOf(inner.get(0)::await)).hasMessageContainingAll("never started", "half way");
            assertThat(inner.get(0).future()).isCompletedExceptionally();
            assertThat(List.of(kept.toLongArray()[0], dropped.toLongArray()[0])).containsExactly(2L, 1L);
            assertThat(group.allReduce(1L, ReduceOp.SUM)).isEqualTo(2);
            return null;
        });
    }

    @Test
    void aCoalescedCallStartsWholeOrNotAtAll() {
        ProcessGroup.spawn(2, group -> {
            Tensor whole = longs(group, 3);
            List<Tensor> tensors = group.rank() == 0
                    ? List.of(floats(group, 1), whole, whole)
                    : List.of(whole, whole, floats(group, 1));
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> group.functional().allReduceCoalesced(tensors, ReduceOp.BOR))
                    .withMessageContaining("FLOAT32");
            assertThat(group.bytesSent()).isEmpty();
            assertThat(group.allReduce(1L, ReduceOp.SUM)).isEqualTo(2);
            return null;
        });
    }

    @Test
    void ranksThatGroupDifferentlyAreTold() {
        assertThat(ProcessGroup.spawn(
                        2,
                        group -> failureOf(() -> group.grouped(() -> {
                                    for (int call = 0; call <= group.rank(); call++) {
                                        group.async().barrier();
                                    }
                                })
                                .await())))
                .allSatisfy(
                        failure -> assertThat(failure).hasMessageContainingAll("groupEnd", "rank 1 called barrier #2"));
    }

    @Test
    void aGroupRefusesAMessageThatWouldRaceWithAnotherOfItsCalls() {
        try (ProcessGroup group = alone()) {
            Tensor tensor = longs(group, 1);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> group.grouped(() -> {
                        group.async().allReduce(tensor, ReduceOp.SUM);
                        group.async().send(tensor, 0);
                    }))
                    .withMessageContaining("at the same time as allReduce #1");
        }
    }
}
