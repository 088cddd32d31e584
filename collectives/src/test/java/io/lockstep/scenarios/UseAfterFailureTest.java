package io.lockstep.scenarios;

import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.longs;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.CollectiveException;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

class UseAfterFailureTest {
    @Test
    void afterATimeoutEveryKindOfCallThrowsWithItAsTheCauseAndGivesNoData() {
        CountDownLatch timedOut = new CountDownLatch(1);
        ProcessGroup.spawn(2, group -> {
            Tensor tensor = longs(group, 10L + group.rank());
            CollectiveException first;
            if (group.rank() == 0) {
                first = failureOf(() -> group.async().broadcast(tensor, 1).await(Duration.ofMillis(50)));
                timedOut.countDown();
            } else {
                timedOut.await();
                first = failureOf(() -> {
                    group.broadcast(tensor, 1);
                    group.barrier();
                });
            }
            assertThat(first).hasMessageContainingAll("broadcast #1", "timed out", "rank 1");
            tensor.fill(-1);
            List<Runnable> laterCalls = List.of(
                    () -> group.broadcast(tensor, 1),
                    () -> group.async().allReduce(tensor, ReduceOp.SUM).await(),
                    () -> group.functional().allGather(tensor).await(),
                    () -> group.grouped(() -> group.async().barrier()).await(),
                    () -> group.send(tensor, 1 - group.rank()),
                    () -> group.recv(tensor, 1 - group.rank()));
            assertThat(laterCalls)
                    .allSatisfy(call -> assertThat(failureOf(call::run)).cause().hasMessage(first.getMessage()));
            assertThat(tensor.toLongArray()).containsExactly(-1);
            return null;
        });
    }
}
