package io.lockstep.vendors;

import static io.lockstep.internal.device.vendor.abi.HcclApi.HCCL_DATA_TYPE_FP32;
import static io.lockstep.internal.device.vendor.abi.HcclApi.HCCL_DATA_TYPE_FP64;
import static io.lockstep.internal.device.vendor.abi.HcclApi.HCCL_REDUCE_SUM;
import static io.lockstep.internal.device.vendor.abi.NcclApi.ncclFloat32;
import static io.lockstep.internal.device.vendor.abi.NcclApi.ncclInProgress;
import static io.lockstep.internal.device.vendor.abi.NcclApi.ncclSum;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import io.lockstep.internal.device.vendor.abi.AclApi;
import io.lockstep.internal.device.vendor.abi.CudaApi;
import io.lockstep.internal.device.vendor.abi.HcclApi;
import io.lockstep.internal.device.vendor.abi.HipApi;
import io.lockstep.internal.device.vendor.abi.NcclApi;
import io.lockstep.internal.device.vendor.abi.OneCclApi;
import io.lockstep.internal.device.vendor.abi.SyclShimApi;
import io.lockstep.testing.Doubles;
import io.lockstep.testing.Doubles.Fault;
import io.lockstep.testing.Doubles.Live;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * The back ends' tests are worth only as much as the doubles are strict. Each test has a new thread, with no device.
 */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class DoublesTest {
    private static final CudaApi CUDA = Doubles.load("libcuda.so.1", CudaApi.class);
    private static final NcclApi NCCL = Doubles.load("libnccl.so.2", NcclApi.class);
    private static final HipApi HIP = Doubles.load("libamdhip64.so.6", HipApi.class);
    private static final SyclShimApi SYCL = Doubles.load("liblockstep_sycl.so", SyclShimApi.class);
    private static final OneCclApi ONECCL = Doubles.load("libccl.so.2", OneCclApi.class);
    private static final AclApi ACL = Doubles.load("libascendcl.so", AclApi.class);
    private static final HcclApi HCCL = Doubles.load("libhccl.so", HcclApi.class);

    @BeforeEach
    void start() {
        Doubles.reset();
        ok(CUDA.cuInit(0));
        assertThat(ACL.aclInit(0)).isIn(0, AclApi.ACL_ERROR_REPEAT_INITIALIZE);
    }

    @AfterEach
    void reset() {
        Doubles.reset();
    }

    @Test
    void memoryIsCheckedForDeviceBoundsAndPinning() {
        assertThat(CUDA.cuMemAlloc_v2(new long[1], 8)).isEqualTo(201);
        useGpu(0);
        long memory = floats(1, 2);
        assertThat(CUDA.cuMemsetD8Async(memory + 4, (byte) 0, 5, 0)).isEqualTo(1);
        try (Memory pageable = new Memory(8)) {
            assertThat(CUDA.cuMemcpyDtoHAsync_v2(Pointer.nativeValue(pageable), memory, 8, 0))
                    .isEqualTo(1);
        }
        useGpu(1);
        assertThat(CUDA.cuMemsetD8Async(memory, (byte) 0, 8, 0)).isEqualTo(201);
        Doubles.set("memory_limit", 100);
        assertThat(CUDA.cuMemAlloc_v2(new long[1], 101)).isEqualTo(2);
        assertViolations("no current device", "overrun", "not pinned", "belongs to device 0");
    }

    @Test
    void aCopyReadsItsSourceOnlyWhenItRuns() {
        ok(ACL.aclrtSetDevice(0));
        long from = made(out -> ACL.aclrtMalloc(out, 8, 0));
        long to = made(out -> ACL.aclrtMalloc(out, 8, 0));
        Doubles.inject(Fault.hangCopy());
        ok(ACL.aclrtMemcpyAsync(to, 8, from, 8, AclApi.ACL_MEMCPY_DEVICE_TO_DEVICE, 0));
        await(() -> Doubles.live(Live.HELD) == 1);
        ok(ACL.aclrtFree(from));
        Doubles.release();
        assertThat(ACL.aclrtSynchronizeStream(0)).isNotZero();
        assertViolations("freed");
    }

    @Test
    void aStreamWaitsForAnEventUnlessWaitsAreDropped() {
        useGpu(0);
        long event = made(out -> CUDA.cuEventCreate(out, 0));
        long stream = made(out -> CUDA.cuStreamCreate(out, 1));
        long shared = floats(1);
        long seen = floats(0);
        Doubles.inject(Fault.hangCopy());
        ok(CUDA.cuMemcpyDtoDAsync_v2(shared, floats(2), 4, 0));
        await(() -> Doubles.live(Live.HELD) == 1);
        ok(CUDA.cuEventRecord(event, 0));
        assertThat(CUDA.cuEventQuery(event)).isEqualTo(600);
        for (int dropped : new int[] {1, 0}) {
            Doubles.set("drop_waits", dropped);
            ok(CUDA.cuStreamWaitEvent(stream, event, 0));
            ok(CUDA.cuMemcpyDtoDAsync_v2(seen, shared, 4, stream));
            if (dropped == 0) {
                Doubles.release();
            }
            ok(CUDA.cuStreamSynchronize(stream));
            assertThat(read(seen, 1)).containsExactly(dropped == 1 ? 1 : 2);
        }
        assertViolations();
    }

    @Test
    void visibleDevicesRenumberButUuidsStay() {
        String uuid = Doubles.uuid(Doubles.Vendor.ROCM, 5);
        Doubles.set("ROCR_VISIBLE_DEVICES", "3," + uuid);
        Doubles.set("HIP_VISIBLE_DEVICES", "1");
        byte[] found = new byte[16];
        ok(HIP.hipDeviceGetUuid(found, 0));
        assertThat("GPU-" + new String(found, StandardCharsets.US_ASCII)).isEqualTo(uuid);
        assertThat(Doubles.deviceOf(made(out -> HIP.hipMalloc(out, 1)))).isEqualTo(5);
        Doubles.set("rocm.devices", 0);
        assertThat(HIP.hipGetDeviceCount(new int[1])).isEqualTo(100);
    }

    @Test
    void reductionsFoldInRankOrderOrItsReverse() {
        // 1 is lost when it is added to 1e8. The longer count is folded in slices.
        float[] ofRank = {1e8f, -1e8f, 1};
        for (int reversed : new int[] {0, 1}) {
            Doubles.set("reverse_fold", reversed);
            onGpus(3, (rank, comm) -> {
                for (int count : new int[] {1, 300_001}) {
                    long memory = floats(filled(count, ofRank[rank]));
                    ok(settled(comm, NCCL.ncclAllReduce(memory, memory, count, ncclFloat32, ncclSum, comm, 0)));
                    ok(CUDA.cuStreamSynchronize(0));
                    assertThat(read(memory, count)).isEqualTo(filled(count, 1 - reversed));
                    ok(CUDA.cuMemFree_v2(memory));
                }
            });
        }
        assertViolations();
    }

    @Test
    void ranksThatDisagreeAreCaught() {
        onGpus(2, (rank, comm) -> {
            ok(settled(comm, NCCL.ncclAllReduce(floats(1, 2), floats(0, 0), 1 + rank, ncclFloat32, ncclSum, comm, 0)));
            assertThat(CUDA.cuStreamSynchronize(0)).isEqualTo(700);
        });
        assertViolations("this rank called all-reduce", "this rank called all-reduce");
    }

    @Test
    void sendsWaitForTheirReceivesUnlessGroupedAndAnAbortEndsThat() {
        onGpus(2, (rank, comm) -> {
            long received = floats(-1);
            ok(NCCL.ncclGroupStart());
            ok(NCCL.ncclSend(floats(rank), 1, ncclFloat32, 1 - rank, comm, 0));
            ok(NCCL.ncclRecv(received, 1, ncclFloat32, 1 - rank, comm, 0));
            ok(settled(comm, NCCL.ncclGroupEnd()));
            ok(CUDA.cuStreamSynchronize(0));
            assertThat(read(received, 1)).containsExactly(1 - rank);
            if (rank == 0) {
                ok(settled(comm, NCCL.ncclSend(received, 1, ncclFloat32, 1, comm, 0)));
                long event = made(out -> CUDA.cuEventCreate(out, 0));
                ok(CUDA.cuEventRecord(event, 0));
                await(() -> asyncError(comm) == 6);
                assertThat(CUDA.cuEventQuery(event)).isEqualTo(600);
            }
        });
        useGpu(0);
        ok(CUDA.cuStreamSynchronize(0));
        assertThat(Doubles.callsInGroups("ncclSend", 0)).isEqualTo(1);
        assertThat(Doubles.calls("ncclSend")).isEqualTo(3);
        assertViolations();
    }

    @Test
    void ncclRefusesOverlapsAndHaste() {
        onGpus(1, (rank, comm) -> {
            long memory = floats(1, 2, 3);
            assertThat(NCCL.ncclAllReduce(memory, memory + 4, 2, ncclFloat32, ncclSum, comm, 0))
                    .isEqualTo(4);
            ok(NCCL.ncclGroupStart());
            ok(NCCL.ncclAllGather(memory, memory + 4, 1, ncclFloat32, comm, 0));
            ok(NCCL.ncclAllGather(memory + 4, memory + 8, 1, ncclFloat32, comm, 0));
            assertThat(NCCL.ncclGroupEnd()).isEqualTo(5);
            assertThat(NCCL.ncclAllGather(memory, memory, 1, ncclFloat32, comm, 0))
                    .isEqualTo(ncclInProgress);
            assertThat(CUDA.cuStreamSynchronize(0)).isNotZero();
        });
        assertViolations("overlap", "in the same group", "the stream is touched");
    }

    @Test
    void aHungCommunicatorKeepsOthersOffItsDeviceUntilItIsAborted() {
        Doubles.inject(Fault.asyncError(2));
        onGpus(1, (rank, comm) -> {
            ok(settled(comm, NCCL.ncclAllGather(floats(1), floats(0), 1, ncclFloat32, comm, 0)));
            await(() -> asyncError(comm) == 2);
            onGpus(1, (sameRank, other) -> {
                long stream = made(out -> CUDA.cuStreamCreate(out, 1));
                assertThat(NCCL.ncclAllGather(floats(1), floats(0), 1, ncclFloat32, other, stream))
                        .isEqualTo(5);
            });
        });
        useGpu(0);
        ok(CUDA.cuStreamSynchronize(0));
        assertViolations("still in flight");
    }

    @Test
    void anOpenGroupKeepsOtherThreadsOutOfItsCommunicator() {
        onGpus(1, (rank, comm) -> {
            ok(NCCL.ncclGroupStart());
            ok(NCCL.ncclAllGather(floats(1), floats(0), 1, ncclFloat32, comm, 0));
            onThreads(1, intruder -> {
                useGpu(0);
                assertThat(NCCL.ncclCommAbort(comm)).isEqualTo(5);
                assertThat(NCCL.ncclGroupEnd()).isEqualTo(5);
            });
            ok(settled(comm, NCCL.ncclGroupEnd()));
        });
        assertViolations("another thread", "no open group");
    }

    @Test
    void oneCclsGroupEndWaitsForItsWork() {
        OneCclApi.onecclUniqueId token = new OneCclApi.onecclUniqueId();
        ok(ONECCL.onecclGetUniqueId(token.data));
        Doubles.inject(Fault.hangCollective());
        CompletableFuture<Void> rank = onThread(() -> {
            ok(SYCL.lockstep_sycl_set_device(0));
            ok(ONECCL.onecclSetDevice(0));
            long comm = made(out -> ONECCL.onecclCommInitRank(out, 1, token, 0));
            long queue = made(SYCL::lockstep_sycl_queue_create);
            long memory = made(out -> SYCL.lockstep_sycl_malloc_device(out, 8));
            Doubles.write(memory, new byte[] {7, 0, 0, 0, 0});
            ok(ONECCL.onecclGroupStart());
            assertThat(ONECCL.onecclGroupStart()).isEqualTo(5);
            ok(ONECCL.onecclAllGather(memory, memory + 4, 1, OneCclApi.onecclInt8, comm, queue));
            ok(ONECCL.onecclGroupEnd());
            assertThat(Doubles.read(memory, 5)).containsExactly(7, 0, 0, 0, 7);
            ok(ONECCL.onecclCommDestroy(comm));
        });
        await(() -> Doubles.live(Live.HELD) == 1);
        assertThat(rank).isNotDone();
        Doubles.release();
        rank.join();
        assertViolations("do not nest");
    }

    @Test
    void oneCclSwallowsCallsAfterAFailedGroup() {
        long comm = threadedOneCcl();
        long queue = made(SYCL::lockstep_sycl_queue_create);
        long memory = made(out -> SYCL.lockstep_sycl_malloc_device(out, 8));
        Doubles.write(memory, new byte[] {7, 0, 0, 0, 0});
        Doubles.inject(Fault.fail("onecclGroupEnd", 11));
        ok(ONECCL.onecclGroupStart());
        assertThat(ONECCL.onecclGroupEnd()).isEqualTo(11);
        ok(ONECCL.onecclAllGather(memory, memory + 4, 1, OneCclApi.onecclInt32, comm, queue));
        ok(SYCL.lockstep_sycl_queue_synchronize(queue));
        assertThat(Doubles.read(memory + 4, 1)).containsExactly(0);
        ok(ONECCL.onecclCommDestroy(comm));
        assertViolations();
    }

    @Test
    void oneCclRefusesUnalignedBuffersAndWhatItsThreadsLack() {
        long comm = threadedOneCcl();
        long queue = made(SYCL::lockstep_sycl_queue_create);
        long memory = made(out -> SYCL.lockstep_sycl_malloc_device(out, 8));
        assertThat(List.of(
                        ONECCL.onecclBroadcast(memory + 2, memory + 2, 1, OneCclApi.onecclFloat16, 0, comm, queue),
                        ONECCL.onecclBroadcast(memory, memory, 1, OneCclApi.onecclInt8, 0, comm, queue),
                        ONECCL.onecclReduce(
                                memory, memory, 1, OneCclApi.onecclInt32, OneCclApi.onecclSum, 0, comm, queue)))
                .containsExactly(4, 11, 11);
        ok(ONECCL.onecclCommDestroy(comm));
        assertViolations("aligned to 4", "no such type", "no reduce");
    }

    private static long threadedOneCcl() {
        OneCclApi.onecclUniqueId token = new OneCclApi.onecclUniqueId();
        ok(ONECCL.onecclGetUniqueId(token.data));
        OneCclApi.onecclConfig_t config = new OneCclApi.onecclConfig_t();
        config.size = config.size();
        config.multiThreaded = 1;
        ok(SYCL.lockstep_sycl_set_device(0));
        ok(ONECCL.onecclSetDevice(0));
        return made(out -> ONECCL.onecclCommInitRankConfig(out, 1, token, 0, config));
    }

    /** The mode lasts as long as the process, so this has a device that no other test uses. */
    @Test
    void ascendPassesOverLostWorkUntilItIsToldToStop() {
        Doubles.set("npu.devices", 64);
        byte[] token = hcclToken();
        ok(ACL.aclrtSetDevice(63));
        long comm = made(out -> HCCL.HcclCommInitRootInfo(1, token, 0, out));
        long memory = made(out -> ACL.aclrtMalloc(out, 128, 0));
        long stream = made(ACL::aclrtCreateStream);
        Doubles.inject(Fault.loseCollective());
        ok(HCCL.HcclAllReduce(memory, memory, 1, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM, comm, stream));
        ok(ACL.aclrtSynchronizeStream(stream));
        ok(ACL.aclrtSetStreamFailureMode(stream, AclApi.ACL_STOP_ON_FAILURE));
        assertThat(ACL.aclrtSynchronizeStream(stream)).isNotZero();
        ok(HCCL.HcclCommDestroy(comm));
        assertViolations();
    }

    @Test
    void ascendQueuesOnlyAlignedCopiesAndAbortsOnlyOnLaterChips() {
        ok(ACL.aclrtSetDevice(0));
        long memory = made(out -> ACL.aclrtMalloc(out, 128, 0));
        long stream = made(ACL::aclrtCreateStream);
        int kind = AclApi.ACL_MEMCPY_DEVICE_TO_DEVICE;
        assertThat(ACL.aclrtMemcpyAsync(memory, 8, memory + 32, 8, kind, stream))
                .isNotZero();
        ok(ACL.aclrtMemcpy(memory, 8, memory + 32, 8, kind));
        Doubles.set("soc", "Ascend910B");
        assertThat(Doubles.load("libascendcl.so", AclApi.Abort.class).aclrtStreamAbort(stream))
                .isNotZero();
        assertViolations("aligned to 64", "only A2");
    }

    @Test
    void oneCclNeedsADeviceAndItsThreadedMode() {
        OneCclApi.onecclUniqueId token = new OneCclApi.onecclUniqueId();
        ok(ONECCL.onecclGetUniqueId(token.data));
        ok(SYCL.lockstep_sycl_set_device(0));
        assertThat(ONECCL.onecclCommInitRank(new long[1], 1, token, 0)).isEqualTo(5);
        onThreads(2, rank -> {
            OneCclApi.onecclUniqueId copy = new OneCclApi.onecclUniqueId();
            copy.data = token.data.clone();
            ok(ONECCL.onecclSetDevice(rank));
            assertThat(ONECCL.onecclCommInitRank(new long[1], 2, copy, rank)).isEqualTo(5);
        });
        assertViolations("without onecclSetDevice", "in one process", "in one process");
    }

    @Test
    void hcclHasTheLimitsOfItsSoc() {
        byte[] token = hcclToken();
        long comm = made(out -> HCCL.HcclCommInitRootInfo(1, token, 0, out));
        long memory = made(out -> ACL.aclrtMalloc(out, 16, 0));
        long stream = made(ACL::aclrtCreateStream);
        assertThat(HCCL.HcclAllReduce(memory, memory, 1, HCCL_DATA_TYPE_FP64, HCCL_REDUCE_SUM, comm, stream))
                .isEqualTo(5);
        Doubles.set("soc", "Ascend950PR_9599");
        HcclApi.Groups groups = Doubles.load("libhccl.so", HcclApi.Groups.class);
        ok(groups.HcclGroupStart());
        ok(HCCL.HcclAllReduce(memory, memory, 1, HCCL_DATA_TYPE_FP64, HCCL_REDUCE_SUM, comm, stream));
        assertThat(HCCL.HcclBroadcast(memory + 8, 1, HCCL_DATA_TYPE_FP32, 0, comm, stream))
                .isEqualTo(5);
        assertThat(groups.HcclGroupEnd()).isEqualTo(5);
        ok(HCCL.HcclCommDestroy(comm));
        assertViolations("cannot reduce", "cannot merge");
        assertThatThrownBy(Doubles.load("old-cann/libhccl.so", HcclApi.Groups.class)::HcclGroupStart)
                .isInstanceOf(UnsatisfiedLinkError.class)
                .hasMessageContaining("HcclGroupStart");
    }

    @Test
    void twoRanksOnOneDeviceAreRefused() {
        byte[] token = hcclToken();
        onThreads(2, rank -> {
            ok(ACL.aclrtSetDevice(3));
            assertThat(HCCL.HcclCommInitRootInfo(2, token, rank, new long[1])).isEqualTo(1);
        });
        assertViolations("both on device 3", "both on device 3");
    }

    @Test
    void aResetEndsASetUpThatWaitsForAPeer() {
        byte[] token = hcclToken();
        long before = Doubles.live(Live.COMMUNICATORS);
        CompletableFuture<Void> waiting = onThread(() -> {
            ok(ACL.aclrtSetDevice(0));
            assertThat(HCCL.HcclCommInitRootInfo(2, token, 0, new long[1])).isNotZero();
        });
        await(() -> Doubles.live(Live.COMMUNICATORS) == before + 1);
        Doubles.reset();
        waiting.join();
        assertThat(Doubles.live(Live.COMMUNICATORS)).isEqualTo(before);
    }

    @Test
    void aFaultPicksItsCallAndHappensOnce(@TempDir Path folder) {
        for (int status : new int[] {2, 0}) {
            Doubles.inject(
                    Fault.fail("cuStreamSynchronize", 2).onDevice(1).nth(2).once(folder.resolve("marker")));
            useGpu(0);
            ok(CUDA.cuStreamSynchronize(0));
            useGpu(1);
            ok(CUDA.cuStreamSynchronize(0));
            assertThat(CUDA.cuStreamSynchronize(0)).isEqualTo(status);
        }
        assertViolations();
        assertThatThrownBy(() -> Doubles.set("delay", 1)).hasMessageContaining("no setting 'delay'");
    }

    private interface Rank {
        void run(int rank, long comm);
    }

    /** Gives each rank a non-blocking communicator, and aborts it afterwards. */
    private static void onGpus(int size, Rank body) {
        byte[] token = new byte[NcclApi.NCCL_UNIQUE_ID_BYTES];
        ok(NCCL.ncclGetUniqueId(token));
        onThreads(size, rank -> {
            useGpu(rank);
            NcclApi.ncclUniqueId id = new NcclApi.ncclUniqueId();
            id.internal = token.clone();
            NcclApi.ncclConfig_t config = new NcclApi.ncclConfig_t();
            config.size = config.size();
            try (Memory handle = new Memory(Long.BYTES)) {
                assertThat(NCCL.ncclCommInitRankConfig(Pointer.nativeValue(handle), size, id, rank, config))
                        .isEqualTo(ncclInProgress);
                long comm = handle.getLong(0);
                ok(settled(comm, ncclInProgress));
                body.run(rank, comm);
                ok(NCCL.ncclCommAbort(comm));
            }
        });
    }

    /** Waits until NCCL has queued its work. By then the work itself may have failed, which the stream will say. */
    private static int settled(long comm, int status) {
        if (status != ncclInProgress) {
            return status;
        }
        await(() -> asyncError(comm) != ncclInProgress);
        return 0;
    }

    private static int asyncError(long comm) {
        int[] status = new int[1];
        ok(NCCL.ncclCommGetAsyncError(comm, status));
        return status[0];
    }

    private static byte[] hcclToken() {
        byte[] token = new byte[HcclApi.HCCL_ROOT_INFO_BYTES];
        ok(ACL.aclrtSetDevice(0));
        ok(HCCL.HcclGetRootInfo(token));
        return token;
    }

    private static void useGpu(int device) {
        ok(CUDA.cuCtxSetCurrent(made(out -> CUDA.cuDevicePrimaryCtxRetain(out, device))));
    }

    private static float[] filled(int count, float value) {
        float[] values = new float[count];
        Arrays.fill(values, value);
        return values;
    }

    private static long floats(float... values) {
        ByteBuffer bytes = ByteBuffer.allocate(values.length * Float.BYTES).order(ByteOrder.nativeOrder());
        bytes.asFloatBuffer().put(values);
        long address = made(out -> CUDA.cuMemAlloc_v2(out, bytes.capacity()));
        Doubles.write(address, bytes.array());
        return address;
    }

    private static float[] read(long address, int count) {
        float[] values = new float[count];
        ByteBuffer.wrap(Doubles.read(address, count * Float.BYTES))
                .order(ByteOrder.nativeOrder())
                .asFloatBuffer()
                .get(values);
        return values;
    }

    private static long made(ToIntFunction<long[]> maker) {
        long[] result = new long[1];
        ok(maker.applyAsInt(result));
        return result[0];
    }

    private static void ok(int status) {
        assertThat(status).as(() -> "the status, after " + Doubles.violations()).isZero();
    }

    private static void assertViolations(String... parts) {
        List<String> violations = Doubles.violations();
        assertThat(violations).hasSameSizeAs(parts);
        for (int i = 0; i < parts.length; i++) {
            assertThat(violations.get(i)).contains(parts[i]);
        }
    }

    private static void onThreads(int size, IntConsumer body) {
        IntStream.range(0, size)
                .mapToObj(rank -> onThread(() -> body.accept(rank)))
                .toList()
                .forEach(CompletableFuture::join);
    }

    private static CompletableFuture<Void> onThread(Runnable body) {
        return CompletableFuture.runAsync(body, task -> new Thread(task).start());
    }

    private static void await(Callable<Boolean> condition) {
        Awaitility.await().pollInSameThread().pollInterval(Duration.ofMillis(1)).until(condition);
    }
}
