package io.lockstep.testing;

import io.lockstep.Device;
import io.lockstep.DeviceType;
import io.lockstep.ProcessGroup;
import io.lockstep.RankFunction;
import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** The vendors' back ends, and their names for things. Tests that run them need {@link OverDoubles}. */
public enum Accelerators {
    NCCL(DeviceType.CUDA, "nccl", "ncclCommInitRankConfig", "ncclSend"),
    RCCL(DeviceType.ROCM, "nccl", "ncclCommInitRankConfig", "ncclSend"),
    XCCL(DeviceType.XPU, "oneccl", "onecclCommInitRankConfig", "onecclSend"),
    HCCL(DeviceType.NPU, "Hccl", "HcclCommInitRootInfo", "HcclBatchSendRecv");

    private final DeviceType type;
    private final String prefix;
    private final String initFunction;
    private final String sendFunction;

    Accelerators(DeviceType type, String prefix, String initFunction, String sendFunction) {
        this.type = type;
        this.prefix = prefix;
        this.initFunction = initFunction;
        this.sendFunction = sendFunction;
    }

    public String backend() {
        return name().toLowerCase(Locale.ROOT);
    }

    public Device device(int index) {
        return Device.of(type, index);
    }

    /** Takes a name that all vendors have, such as {@code AllReduce}. */
    public String function(String name) {
        return prefix + name;
    }

    /** For ranks that share a process. */
    public String initFunction() {
        return initFunction;
    }

    public String sendFunction() {
        return sendFunction;
    }

    public boolean canAbort() {
        return this == NCCL || this == RCCL;
    }

    public ProcessGroup.Builder builder() {
        return ProcessGroup.builder().backend(backend()).timeout(Duration.ofMinutes(1));
    }

    /** Rank r has device r. */
    public <T> List<T> spawn(int size, RankFunction<T> body) {
        return builder().spawn(size, body);
    }
}
