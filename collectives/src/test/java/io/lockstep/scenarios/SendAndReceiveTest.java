package io.lockstep.scenarios;

import static io.lockstep.testing.Fixtures.alone;
import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.floats;
import static io.lockstep.testing.Fixtures.longs;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.lockstep.CollectiveException;
import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.Work;
import io.lockstep.testing.Placement;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class SendAndReceiveTest {
    private static final Duration SHORT = Duration.ofSeconds(2);

    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "TCP"})
    void twoRanksThatEachPostALargeSendFirstBothFinish(Placement placement) {
        placement.run(2, group -> {
            int other = 1 - group.rank();
            Tensor ours = group.allocate(DType.INT8, 64 << 20).fill(group.rank() + 1);
            Tensor theirs = group.allocate(DType.INT8, 64 << 20);
            Work send = group.async().send(ours, other);
            Work receive = group.async().recv(theirs, other);
            send.await();
            receive.await();
            assertThat(theirs.bytes().mismatch(ours.fill(other + 1).bytes())).isEqualTo(-1);
            return null;
        });
    }

    @ParameterizedTest
    @EnumSource
    void theFirstCallMayBeABatchBetweenTwoOfThreeRanks(Placement placement) {
        List<Long> results = placement.run(3, group -> {
            Tensor received = longs(group, -1);
            if (group.rank() != 1) {
                group.grouped(() -> {
                            group.async().send(longs(group, 10L + group.rank()), 2 - group.rank());
                            group.async().recv(received, 2 - group.rank());
                        })
                        .await();
            }
            return received.toLongArray()[0];
        });
        assertThat(results).containsExactly(12L, -1L, 10L);
    }

    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "TCP"})
    void pairingAnOddWorldByHalvesNamesTheSenderThatLeft(Placement placement) {
        CollectiveException failure =
                placement.run(3, SendAndReceiveTest::pairOffByHalves).get(2);
        assertThat(failure).hasMessageContainingAll("recv from rank 1", "rank 1 on host host-0 left");
        assertThat(failure.failedRank()).hasValue(1);
    }

    @Test
    void pairingAnOddWorldByHalvesNamesTheSenderThatStaysSilent() {
        CountDownLatch done = new CountDownLatch(3);
        List<CollectiveException> failures =
                Placement.SHARED_MEMORY.run(3, (rank, builder) -> builder.timeout(SHORT), group -> {
                    CollectiveException failure = pairOffByHalves(group);
                    done.countDown();
                    done.await();
                    return failure;
                });
        assertThat(failures.get(2)).hasMessageContainingAll("recv from rank 1", "timed out", "has not sent it");
        assertThat(failures.get(2).failedRank()).hasValue(1);
    }

    private static CollectiveException pairOffByHalves(ProcessGroup group) {
        int half = group.size() / 2;
        return failureOf(() -> {
            if (group.rank() < half) {
                group.send(longs(group, 1), group.rank() + half);
            } else {
                group.recv(longs(group, 0), group.rank() - half);
            }
        });
    }

    @ParameterizedTest
    @CsvSource({"SHARED_MEMORY,0", "SHARED_MEMORY,1", "SHARED_MEMORY,1000000", "TCP,1", "TCP,1000000"})
    void twoRanksThatBlockSendingToEachOtherArePointedToPermute(Placement placement, int count) {
        assertThat(placement.run(2, group -> failureOf(() -> group.send(floats(group, count), 1 - group.rank()))))
                .allSatisfy(
                        failure -> assertThat(failure).hasMessageContainingAll("ranks 0 and 1 both block", "permute"));
    }

    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "TCP"})
    void aSendCompletesOnlyOnceItsReceiveIsPostedAndHoldsUpNothingTillThen(Placement placement) {
        placement.run(2, group -> {
            for (int count : List.of(0, 1, 14, 15, 2048, 32_768, 1 << 20)) {
                Tensor tensor = floats(group, count).fill(group.rank() == 0 ? 7 : 0);
                Work send = group.rank() == 0 ? group.async().send(tensor, 1, 5) : null;
                talkPast(group);
                assertThat(send == null || !send.isCompleted())
                        .as("%d floats are still pending", count)
                        .isTrue();
                group.barrier();
                if (send == null) {
                    group.recv(tensor, 0, 5);
                } else {
                    send.await();
                }
                assertThat(tensor.bytes())
                        .isEqualTo(floats(group, count).fill(7).bytes());
            }
            return null;
        });
    }

    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "TCP"})
    void aPendingReceiveHoldsUpNothing(Placement placement) {
        List<Long> results = placement.run(2, group -> {
            Tensor late = longs(group, 0);
            Work receive = group.async().recv(late, 1 - group.rank(), 5);
            talkPast(group);
            assertThat(receive.isCompleted()).isFalse();
            group.barrier();
            group.send(longs(group, 10L + group.rank()), 1 - group.rank(), 5);
            receive.await();
            return late.toLongArray()[0];
        });
        assertThat(results).containsExactly(11L, 10L);
    }

    /** Messages with another tag both ways, and collectives, all of which must overtake what is pending. */
    private static void talkPast(ProcessGroup group) {
        Tensor ball = longs(group, group.rank() + 1);
        for (int sender = 0; sender < 2; sender++) {
            if (group.rank() == sender) {
                group.send(ball, 1 - sender);
            } else {
                group.recv(ball, sender);
            }
        }
        group.async().allReduce(ball, ReduceOp.SUM).await();
        assertThat(group.allReduce(ball.toLongArray()[0], ReduceOp.SUM)).isEqualTo(4);
    }

    @Test
    void endsThatDisagreeOnTheCountBothFailAndShowBothCalls() {
        List<CollectiveException> failures = ProcessGroup.spawn(
                2,
                group -> failureOf(() -> {
                    if (group.rank() == 0) {
                        group.send(floats(group, 3), 1);
                    } else {
                        group.recv(floats(group, 4), 0);
                    }
                }));
        assertThat(failures)
                .allSatisfy(failure -> assertThat(failure)
                        .hasMessageContainingAll("send to rank 1 (3 FLOAT32", "recv from rank 0 (4 FLOAT32"));
    }

    @Test
    void aRankCanSendToItselfInAGroupButNotBlocking() {
        try (ProcessGroup group = alone()) {
            Tensor sent = longs(group, 1, 2, 3);
            Tensor received = longs(group, 0, 0, 0);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> group.send(sent, 0))
                    .withMessageContaining("this rank itself");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> group.recv(received, 0))
                    .withMessageContaining("this rank itself");
            group.grouped(() -> {
                        group.async().send(sent, 0);
                        group.async().recv(received, 0);
                    })
                    .await();
            assertThat(received.toLongArray()).containsExactly(1, 2, 3);
            assertThat(failureOf(() -> group.async().send(sent, 0).await())).hasMessageContaining("nothing matches");
        }
    }
}
