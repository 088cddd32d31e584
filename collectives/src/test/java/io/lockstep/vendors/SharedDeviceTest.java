package io.lockstep.vendors;

import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.floats;
import static io.lockstep.testing.Fixtures.longs;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lockstep.CollectiveException;
import io.lockstep.DType;
import io.lockstep.Device;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.Work;
import io.lockstep.testing.Accelerators;
import io.lockstep.testing.Doubles;
import io.lockstep.testing.Doubles.Fault;
import io.lockstep.testing.Doubles.Live;
import io.lockstep.testing.OverDoubles;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Several groups on one device. The doubles report two communicators at work on a device at once. */
@ExtendWith(OverDoubles.class)
class SharedDeviceTest {
    private static final int ROUNDS = 10;
    private static final Executor NEW_THREAD = task -> new Thread(task).start();

    @ParameterizedTest
    @EnumSource
    void overlappingSubgroupsMayReachTheDevicesInAnyOrder(Accelerators vendor) {
        vendor.spawn(4, world -> {
            List<ProcessGroup> groups =
                    new ArrayList<>(List.of(world, world.split(rank -> rank / 2), world.split(rank -> rank % 2)));
            Collections.rotate(groups, world.rank());
            List<Tensor> tensors = groups.stream().map(group -> longs(group, 1)).toList();
            List<Work> started = new ArrayList<>();
            for (int i = 0; i < ROUNDS * groups.size(); i++) {
                started.add(groups.get(i % 3).async().allReduce(tensors.get(i % 3), ReduceOp.SUM));
            }
            started.forEach(Work::await);
            for (int i = 0; i < groups.size(); i++) {
                assertThat(tensors.get(i).toDoubleArray())
                        .containsExactly(Math.pow(groups.get(i).size(), ROUNDS));
            }
            return null;
        });
    }

    @ParameterizedTest
    @EnumSource(names = {"NCCL", "HCCL"})
    void twoJobsOnTheSameDevicesTakeTurns(Accelerators vendor) {
        List<CompletableFuture<List<Long>>> jobs = IntStream.range(0, 2)
                .mapToObj(job -> CompletableFuture.supplyAsync(
                        () -> vendor.spawn(2, group -> {
                            Tensor tensor = longs(group, job + 1);
                            IntStream.range(0, ROUNDS).forEach(round -> group.allReduce(tensor, ReduceOp.SUM));
                            return tensor.toLongArray()[0];
                        }),
                        NEW_THREAD))
                .toList();
        assertThat(jobs.get(0).join()).containsOnly(1L << ROUNDS);
        assertThat(jobs.get(1).join()).containsOnly(2L << ROUNDS);
    }

    @Test
    void aSubgroupThatWaitsForItsTurnCanGiveUp() {
        CountDownLatch gaveUp = new CountDownLatch(2);
        Accelerators.NCCL.spawn(2, group -> {
            ProcessGroup subgroup = group.split(0, 0);
            Tensor first = longs(group, 1);
            Tensor second = longs(subgroup, 1);
            group.barrier();
            if (group.rank() == 1) {
                Doubles.inject(Fault.hangCollective().onDevice(1));
            }
            Work parents = group.async().allReduce(first, ReduceOp.SUM);
            await().until(() -> Doubles.live(Live.HELD) > 0);
            Work queued = subgroup.async().allReduce(second, ReduceOp.SUM);
            assertThat(failureOf(() -> queued.await(Duration.ofMillis(100)))).hasMessageContaining("timed out");
            gaveUp.countDown();
            gaveUp.await();
            Doubles.release();
            parents.await();
            return assertThat(first.toLongArray()).containsExactly(2);
        });
    }

    /** On real GPUs such a call waits for the peers' kernels, which may wait for this rank's. */
    @Test
    void ranksThatShareAJvmDoNotAllocateOrFreeWhileAnyOfThemCommunicates() {
        Doubles.inject(Fault.hangCollective().onDevice(1));
        Accelerators.NCCL.spawn(3, world -> {
            ProcessGroup pair = world.split(rank -> rank / 2);
            Tensor tensor = floats(world, 1);
            world.barrier();
            if (world.rank() < 2) {
                pair.allReduce(tensor, ReduceOp.SUM);
                return null;
            }
            await().until(() -> Doubles.live(Live.HELD) > 0);
            Doubles.clearCalls();
            tensor.close();
            CompletableFuture<Tensor> next = CompletableFuture.supplyAsync(() -> floats(world, 1), NEW_THREAD);
            await().during(Duration.ofMillis(100))
                    .until(() -> Doubles.calls("cuMemAlloc_v2") + Doubles.calls("cuMemFree_v2") == 0);
            Doubles.release();
            return assertThat(next.join().toFloatArray()).containsExactly(0);
        });
    }

    @Test
    void aCopyDoesNotWaitToRegisterItsTensorWhileOtherRanksCommunicate() {
        Doubles.inject(Fault.hangCollective().onDevice(1));
        Accelerators.NCCL.spawn(3, world -> {
            ProcessGroup pair = world.split(rank -> rank / 2);
            Tensor tensor = floats(world, 1 << 20);
            world.barrier();
            if (world.rank() < 2) {
                pair.allReduce(tensor, ReduceOp.SUM);
                return null;
            }
            await().until(() -> Doubles.live(Live.HELD) > 0);
            Tensor onHost = world.allocate(DType.FLOAT32, 1 << 20, Device.CPU);
            tensor.copyFrom(onHost).copyFrom(onHost.fill(3));
            assertThat(Doubles.calls("cuMemHostRegister_v2")).isZero();
            Doubles.release();
            return assertThat(tensor.slice(0, 1).toFloatArray()).containsExactly(3);
        });
    }

    @Test
    void anAbortOrACloseAtAnyMomentGivesNoHangAndNoWrongValue() {
        Random random = new Random(1);
        for (int run = 0; run < 20; run++) {
            int victim = random.nextInt(3);
            boolean hitsSubgroup = random.nextBoolean();
            boolean closes = random.nextBoolean();
            Executor later = CompletableFuture.delayedExecutor(random.nextInt(60), TimeUnit.MILLISECONDS, NEW_THREAD);
            List<String> endings = Accelerators.NCCL.spawn(3, group -> {
                try {
                    ProcessGroup subgroup = group.split(0, 0);
                    ProcessGroup target = hitsSubgroup ? subgroup : group;
                    if (group.rank() == victim) {
                        later.execute(closes ? target::close : () -> target.abort("enough"));
                    }
                    for (int step = 0; ; step++) {
                        passAndSum(step % 2 == 0 ? group : subgroup, step % 3 == 0 ? group : subgroup, step);
                    }
                } catch (CollectiveException | IllegalStateException e) {
                    return e.getMessage();
                }
            });
            assertThat(endings).allSatisfy(ending -> assertThat(ending).doesNotContain("timed out"));
        }
    }

    private static void passAndSum(ProcessGroup passing, ProcessGroup summing, int step) {
        int previous = (passing.rank() + 2) % 3;
        try (Tensor sent = longs(passing, passing.rank() + step);
                Tensor received = longs(passing, -1);
                Tensor sum = longs(summing, step)) {
            List.of(
                            passing.async().send(sent, (passing.rank() + 1) % 3),
                            passing.async().recv(received, previous),
                            summing.async().allReduce(sum, ReduceOp.SUM))
                    .forEach(Work::await);
            assertThat(received.toLongArray()).containsExactly(previous + step);
            assertThat(sum.toLongArray()).containsExactly(3L * step);
        }
    }
}
