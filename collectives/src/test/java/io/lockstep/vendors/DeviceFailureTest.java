package io.lockstep.vendors;

import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.floats;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.lockstep.CollectiveException;
import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.Work;
import io.lockstep.internal.device.vendor.Vendor;
import io.lockstep.internal.device.vendor.abi.AclApi;
import io.lockstep.testing.Accelerators;
import io.lockstep.testing.Doubles;
import io.lockstep.testing.Doubles.Fault;
import io.lockstep.testing.Doubles.Live;
import io.lockstep.testing.OverDoubles;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Unless a test shortens it, the timeout is longer than the test may take. */
@ExtendWith(OverDoubles.class)
class DeviceFailureTest {
    private static final Duration FOR_EVER = Duration.ofHours(1);
    private static final Duration SHORT = Duration.ofSeconds(2);
    private static final int INTERNAL_ERROR = 3;
    private static final String CHIP_THAT_CANNOT_ABORT = "Ascend910B";

    @ParameterizedTest
    @EnumSource
    void aCallThatFailsOnOneRankFailsAllWithItsName(Accelerators vendor) {
        String function = vendor.function("AllReduce");
        Doubles.inject(Fault.fail(function, INTERNAL_ERROR).onDevice(1));
        assertThat(failuresOfAllReduce(vendor, FOR_EVER)).allSatisfy(failure -> {
            assertThat(failure).hasMessageContainingAll("allReduce #1", "rank 1", function, "status 3");
            assertThat(failure.failedRank()).hasValue(1);
        });
    }

    @ParameterizedTest
    @EnumSource(names = {"NCCL", "RCCL"})
    void aHangIsAbortedAtTheTimeoutAndTheDevicesGoOn(Accelerators vendor) {
        Doubles.inject(Fault.hangCollective().onDevice(1));
        assertThat(failuresOfAllReduce(vendor, SHORT))
                .allSatisfy(failure -> assertThat(failure).hasMessageContainingAll("allReduce #1", "timed out"));
        assertSumsAgain(vendor);
        await().until(() -> Doubles.calls("ncclCommAbort") == 6);
        assertThat(Vendor.whyStuck()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"Ascend910B3", "Ascend910_9391", "Ascend950PR_9599"})
    void anAscendThatCanAbortItsStreamGoesOnAfterAHang(String chip) {
        Doubles.set("soc", chip);
        Doubles.inject(Fault.hangCollective().onDevice(1));
        abortDuringAllReduce(Accelerators.HCCL);
        assertThat(Vendor.whyStuckAfter(FOR_EVER)).isEmpty();
        assertThat(Doubles.live(Live.HELD)).isZero();
        assertSumsAgain(Accelerators.HCCL);
    }

    @Test
    void aCallThatIsStuckConnectingInHcclEndsWithItsCommunicator() {
        Doubles.inject(Fault.block("HcclAllReduce").onDevice(1));
        List<CollectiveException> failures = Accelerators.HCCL.spawn(2, group -> {
            Tensor tensor = floats(group, 9);
            if (group.rank() == 0) {
                var unused = CompletableFuture.runAsync(() -> {
                    awaitHeld();
                    group.abort("the job was cancelled");
                });
            }
            return failureOf(() -> group.allReduce(tensor, ReduceOp.SUM));
        });
        assertThat(failures).allSatisfy(failure -> assertThat(failure).hasMessageContaining("cancelled"));
        assertThat(Vendor.whyStuckAfter(FOR_EVER)).isEmpty();
        assertThat(Doubles.live(Live.HELD)).isZero();
        assertSumsAgain(Accelerators.HCCL);
    }

    @ParameterizedTest
    @EnumSource(names = {"XCCL", "HCCL"})
    void aHangThatCannotBeAbortedFailsAtTheTimeoutAndLeavesTheDeviceStuck(Accelerators vendor) {
        Doubles.set("soc", CHIP_THAT_CANNOT_ABORT);
        Doubles.inject(Fault.hangCollective().onDevice(1));
        assertThat(failuresOfAllReduce(vendor, SHORT))
                .allSatisfy(failure -> assertThat(failure).hasMessageContainingAll("allReduce #1", "timed out"));
        assertThat(Vendor.whyStuck().orElseThrow()).contains("is stuck", "allReduce #1", "cannot be aborted");
        assertThat(Doubles.live(Live.ALLOCATIONS, 1))
                .as("memory that the device may yet write")
                .isPositive();
        assertThatThrownBy(() -> vendor.spawn(3, ProcessGroup::rank))
                .hasMessageContainingAll("is stuck", "new process");

        Doubles.release();
        await().until(() -> Vendor.whyStuck().isEmpty());
        assertSumsAgain(vendor);
    }

    @ParameterizedTest
    @CsvSource({"NCCL, 6", "RCCL, 6", "HCCL, 21"})
    void anErrorThatOnlyTheCommunicatorKnowsOfEndsTheWait(Accelerators vendor, int status) {
        Doubles.inject(Fault.asyncError(status).onDevice(2));
        assertThat(failuresOfAllReduce(vendor, FOR_EVER))
                .allSatisfy(failure -> assertThat(failure).hasMessageContaining("status " + status));
    }

    @Test
    void aDeviceThatEndsItsWorkLateIsNotStuckForGood() {
        Doubles.set("soc", CHIP_THAT_CANNOT_ABORT);
        Doubles.inject(Fault.hangCollective().onDevice(1));
        abortDuringAllReduce(Accelerators.HCCL);
        CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS).execute(Doubles::release);
        assertThat(Vendor.whyStuckAfter(FOR_EVER)).isEmpty();
    }

    @Test
    void anAbortThatHangsLeavesTheDeviceStuck() {
        Doubles.inject(Fault.hangCollective().onDevice(1));
        Doubles.inject(Fault.block("ncclCommAbort").onDevice(1));
        abortDuringAllReduce(Accelerators.NCCL);
        assertThat(Vendor.whyStuckAfter(Duration.ofSeconds(1)).orElseThrow()).contains("is stuck", "allReduce #1");
    }

    private static void abortDuringAllReduce(Accelerators vendor) {
        vendor.spawn(2, group -> {
            Work work = group.async().allReduce(floats(group, 9), ReduceOp.SUM);
            // The abort may end the hang, so no other rank can wait to see it.
            if (group.rank() == 0) {
                awaitHeld();
                group.abort("the job was cancelled");
            }
            return assertThat(failureOf(work::await)).hasMessageContaining("cancelled");
        });
    }

    /** The function is the one that tells of a failure once the stream has ended. */
    @ParameterizedTest
    @CsvSource({"NCCL, ncclCommGetAsyncError", "XCCL, lockstep_sycl_queue_synchronize", "HCCL, aclrtSynchronizeStream"})
    void noRankTakesAResultThatAnotherHasDisowned(Accelerators vendor, String function) {
        CyclicBarrier allocated = new CyclicBarrier(
                3, () -> Doubles.inject(Fault.fail(function, 1).onDevice(1)));
        List<CollectiveException> failures = vendor.builder().timeout(FOR_EVER).spawn(3, group -> {
            Tensor tensor = floats(group, 9);
            allocated.await();
            return failureOf(() -> group.allReduce(tensor, ReduceOp.SUM));
        });
        assertThat(failures).allSatisfy(failure -> assertThat(failure).hasMessageContainingAll("rank 1", "status 1"));
    }

    @ParameterizedTest
    @EnumSource
    void aRankThatThrowsBetweenCallsLeavesNoDeviceStuck(Accelerators vendor) {
        assertThatThrownBy(() -> vendor.spawn(3, group -> {
                    if (group.rank() == 2) {
                        throw new IllegalStateException("bad row 17");
                    }
                    group.allReduce(floats(group, 9), ReduceOp.SUM);
                    return null;
                }))
                .hasMessageContainingAll("rank 2", "bad row 17");
        assertThat(Doubles.calls(vendor.function("AllReduce"))).isZero();
        assertSumsAgain(vendor);
    }

    @ParameterizedTest
    @EnumSource
    void aRankThatCannotConnectReleasesTheOthers(Accelerators vendor) {
        Doubles.inject(Fault.fail(vendor.initFunction(), INTERNAL_ERROR).onDevice(1));
        assertThatThrownBy(() -> vendor.builder().timeout(FOR_EVER).spawn(3, ProcessGroup::rank))
                .hasMessageContainingAll("Cannot open back end", "rank 1", vendor.initFunction());
        if (vendor.canAbort()) {
            assertSumsAgain(vendor);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"NCCL", "HCCL"})
    void aSetUpThatNeverReturnsFailsAtTheTimeout(Accelerators vendor) {
        Doubles.inject(Fault.block(vendor.initFunction()).onDevice(1));
        assertThatThrownBy(() -> vendor.builder().timeout(SHORT).spawn(2, ProcessGroup::rank))
                .hasMessageContainingAll("Cannot open back end", "timed out");
    }

    @Test
    void anAbortFromOutsideEndsASetUp() {
        Doubles.inject(Fault.block(Accelerators.XCCL.initFunction()).onDevice(1));
        CompletableFuture<String> kill = CompletableFuture.supplyAsync(() -> {
            awaitHeld();
            return "the job was cancelled";
        });
        assertThatThrownBy(() -> Accelerators.XCCL
                        .builder()
                        .timeout(FOR_EVER)
                        .abortOn(kill)
                        .spawn(2, ProcessGroup::rank))
                .hasMessageContaining("the job was cancelled");
    }

    @ParameterizedTest
    @EnumSource(names = {"NCCL", "XCCL"})
    void closingDuringACallFailsItsWork(Accelerators vendor) {
        Doubles.inject(Fault.hangCollective().onDevice(1));
        List<CollectiveException> failures = vendor.builder().timeout(FOR_EVER).spawn(2, group -> {
            Work work = group.async().allReduce(floats(group, 9), ReduceOp.SUM);
            if (group.rank() == 0) {
                awaitHeld();
                group.close();
            }
            return failureOf(work::await);
        });
        assertThat(failures).allSatisfy(failure -> assertThat(failure).hasMessageContaining("closed during a call"));
    }

    @Test
    void aCopyThatHangsEndsAtTheTimeoutOrAtAnAbort() {
        Accelerators.NCCL.builder().timeout(SHORT).spawn(1, group -> {
            Tensor tensor = floats(group, 9);
            Doubles.inject(Fault.hangCopy());
            assertThatIllegalStateException()
                    .isThrownBy(tensor::toFloatArray)
                    .withMessageContaining("cuda:0 timed out after 2.0 s");
            return null;
        });
        Accelerators.RCCL.builder().timeout(FOR_EVER).spawn(1, group -> {
            Tensor tensor = floats(group, 9);
            Doubles.inject(Fault.hangCopy());
            var unused = CompletableFuture.runAsync(() -> {
                await().until(() -> Doubles.live(Live.HELD) == 2);
                group.abort("the job was cancelled");
            });
            assertThatIllegalStateException()
                    .isThrownBy(() -> tensor.fill(1))
                    .withMessageContainingAll("rocm:0", "the job was cancelled");
            return null;
        });
    }

    @Test
    void aCopyThatHangsEndsWhenItsGroupCloses() {
        Accelerators.NCCL.builder().timeout(FOR_EVER).spawn(1, group -> {
            Tensor tensor = floats(group, 9);
            Doubles.inject(Fault.hangCopy());
            CompletableFuture<float[]> copy = CompletableFuture.supplyAsync(tensor::toFloatArray);
            awaitHeld();
            group.close();
            return assertThatThrownBy(copy::join).hasMessageContainingAll("does not answer", "closed");
        });
    }

    @Test
    void aSubgroupsCallEndsInsideACopyThoughItsParentIsWell() {
        Accelerators.NCCL.builder().timeout(FOR_EVER).spawn(1, group -> {
            ProcessGroup subgroup = group.split(0, 0);
            Tensor tensor = subgroup.allocate(DType.INT32, 9);
            Doubles.inject(Fault.hangCopy());
            Work work = subgroup.async().allReduce(tensor, ReduceOp.BOR);
            awaitHeld();
            return assertThat(failureOf(() -> work.await(Duration.ZERO))).hasMessageContaining("timed out");
        });
    }

    @Test
    void anAllocationThatEndsAfterItsCallerHasGoneIsFreed() {
        long before = Doubles.live(Live.ALLOCATIONS);
        Accelerators.NCCL.builder().timeout(FOR_EVER).spawn(1, group -> {
            Doubles.inject(Fault.block("cuMemAlloc_v2"));
            CompletableFuture<Tensor> tensor = CompletableFuture.supplyAsync(() -> floats(group, 9));
            awaitHeld();
            group.abort("the job was cancelled");
            return assertThatThrownBy(tensor::join).hasMessageContaining("cancelled");
        });
        Doubles.release();
        await().until(() -> Doubles.calls("cuMemFree_v2") == 1 && Doubles.live(Live.ALLOCATIONS) == before);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRankWithNoRoomForScratchLeavesNoOtherStuck(boolean isDerived) {
        CyclicBarrier allocated = new CyclicBarrier(
                2,
                () -> Doubles.inject(Fault.fail("aclrtMalloc", AclApi.ACL_ERROR_RT_MEMORY_ALLOCATION)
                        .onDevice(1)
                        .always()));
        List<CollectiveException> failures = Accelerators.HCCL.spawn(2, group -> {
            Tensor tensor = floats(group, 2);
            allocated.await();
            return failureOf(isDerived ? () -> group.scan(tensor, ReduceOp.SUM) : () -> group.allToAll(tensor, tensor));
        });
        assertThat(failures)
                .allSatisfy(failure -> assertThat(failure).hasMessageContainingAll("Cannot allocate", "npu:1"));
        assertThat(Doubles.calls("HcclBatchSendRecv")).isZero();
    }

    @Test
    void aTransferThatHangsFailsBothEndsAtTheTimeout() {
        Doubles.inject(Fault.hangCollective().onDevice(1));
        List<CollectiveException> failures = Accelerators.NCCL
                .builder()
                .timeout(SHORT)
                .spawn(2, group -> {
                    Tensor tensor = floats(group, 9);
                    return failureOf(group.rank() == 0 ? () -> group.send(tensor, 1) : () -> group.recv(tensor, 0));
                });
        assertThat(failures).allSatisfy(failure -> assertThat(failure).hasMessageContaining("timed out after 2 s"));
    }

    private static void awaitHeld() {
        await().until(() -> Doubles.live(Live.HELD) > 0);
    }

    private static List<CollectiveException> failuresOfAllReduce(Accelerators vendor, Duration timeout) {
        return vendor.builder().timeout(timeout).spawn(3, group -> {
            Tensor tensor = floats(group, 9);
            return failureOf(() -> group.allReduce(tensor, ReduceOp.SUM));
        });
    }

    private static void assertSumsAgain(Accelerators vendor) {
        assertThat(vendor.spawn(3, group -> {
                    Tensor tensor = floats(group, 1).fill(group.rank() + 1);
                    group.allReduce(tensor, ReduceOp.SUM);
                    return tensor.toIntArray()[0];
                }))
                .containsExactly(6, 6, 6);
    }
}
