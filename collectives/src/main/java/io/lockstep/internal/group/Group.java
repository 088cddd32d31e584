package io.lockstep.internal.group;

import io.lockstep.CallKind;
import io.lockstep.CollectiveException;
import io.lockstep.DType;
import io.lockstep.Device;
import io.lockstep.Permutation;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Rendezvous;
import io.lockstep.Tensor;
import io.lockstep.internal.cpu.CpuBackend;
import io.lockstep.internal.cpu.CpuOptions;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** Numbers, checks and orders a rank's calls, and hands them to its back end. */
final class Group implements ProcessGroup {
    private final GroupSpec spec;
    private final CpuBackend host;
    private final Allocator allocator;
    private final ArrayStaging staging;
    private final Checks checks;
    private final ReentrantLock calling = new ReentrantLock();
    private final Operation call = new Operation();
    private final List<Operation> justTheCall = List.of(call);
    private long sequence;
    private @Nullable CollectiveException firstFailure;
    private volatile boolean closed;

    private Group(GroupSpec spec, CpuBackend host) {
        this.spec = spec;
        this.host = host;
        this.allocator = new Allocator(spec, host);
        this.staging = new ArrayStaging(allocator);
        this.checks = new Checks(spec);
    }

    static Group open(GroupSpec spec, Rendezvous rendezvous) {
        if (spec.provider() != null) {
            throw new IllegalArgumentException("Back end '" + spec.backend() + "' cannot be opened");
        }
        try {
            CpuOptions options = new CpuOptions(spec.options());
            return new Group(spec, CpuBackend.open(spec.rank(), spec.size(), rendezvous, spec.timeout(), options));
        } catch (CollectiveException e) {
            throw new CollectiveException(
                    "Cannot open " + spec + ": " + e.getMessage(),
                    e.failedRank().orElse(-1),
                    e.getCause());
        }
    }

    @Override
    public int rank() {
        return spec.rank();
    }

    @Override
    public int size() {
        return spec.size();
    }

    @Override
    public String name() {
        return spec.name();
    }

    @Override
    public String backend() {
        return spec.backend();
    }

    @Override
    public Device device() {
        return spec.device();
    }

    @Override
    public Tensor allocate(DType dtype, long count) {
        return allocate(dtype, count, device());
    }

    @Override
    public Tensor allocate(DType dtype, long count, Device device) {
        return allocator.allocate(dtype, count, device);
    }

    @Override
    public void allReduce(Tensor tensor, ReduceOp op) {
        begin(CallKind.ALL_REDUCE);
        try {
            run(call.inPlace(tensor).op(op));
        } finally {
            end();
        }
    }

    @Override
    public void allReduce(double[] values, ReduceOp op) {
        begin(CallKind.ALL_REDUCE);
        try {
            Tensor t = staging.view(DType.FLOAT64, values.length).copyFrom(values);
            run(call.inPlace(t).op(op));
            t.copyTo(values);
        } finally {
            end();
        }
    }

    @Override
    public void allReduce(float[] values, ReduceOp op) {
        begin(CallKind.ALL_REDUCE);
        try {
            Tensor t = staging.view(DType.FLOAT32, values.length).copyFrom(values);
            run(call.inPlace(t).op(op));
            t.copyTo(values);
        } finally {
            end();
        }
    }

    @Override
    public void allReduce(long[] values, ReduceOp op) {
        begin(CallKind.ALL_REDUCE);
        try {
            Tensor t = staging.view(DType.INT64, values.length).copyFrom(values);
            run(call.inPlace(t).op(op));
            t.copyTo(values);
        } finally {
            end();
        }
    }

    @Override
    public void allReduce(int[] values, ReduceOp op) {
        begin(CallKind.ALL_REDUCE);
        try {
            Tensor t = staging.view(DType.INT32, values.length).copyFrom(values);
            run(call.inPlace(t).op(op));
            t.copyTo(values);
        } finally {
            end();
        }
    }

    @Override
    public double allReduce(double value, ReduceOp op) {
        double[] one = {value};
        allReduce(one, op);
        return one[0];
    }

    @Override
    public long allReduce(long value, ReduceOp op) {
        long[] one = {value};
        allReduce(one, op);
        return one[0];
    }

    @Override
    public void broadcast(Tensor tensor, int root) {
        begin(CallKind.BROADCAST);
        try {
            run(call.inPlace(tensor).root(root));
        } finally {
            end();
        }
    }

    @Override
    public void allGather(Tensor out, Tensor in) {
        begin(CallKind.ALL_GATHER);
        try {
            run(call.output(out).input(in));
        } finally {
            end();
        }
    }

    @Override
    public void reduceScatter(Tensor out, Tensor in, ReduceOp op) {
        begin(CallKind.REDUCE_SCATTER);
        try {
            run(call.output(out).input(in).op(op));
        } finally {
            end();
        }
    }

    @Override
    public void permute(Tensor out, Tensor in, Permutation permutation) {
        begin(CallKind.PERMUTE);
        try {
            run(call.output(out).input(in).permutation(permutation));
        } finally {
            end();
        }
    }

    @Override
    public void barrier() {
        begin(CallKind.BARRIER);
        try {
            run(call);
        } finally {
            end();
        }
    }

    @Override
    public Map<String, Long> bytesSent() {
        return host.bytesSent();
    }

    @Override
    public void abort(String reason) {
        host.abort(String.valueOf(reason));
    }

    @Override
    public void close() {
        closed = true;
        if (calling.isLocked()) {
            host.abort("its group was closed during a call");
        }
        allocator.close();
        host.close();
    }

    @Override
    public String toString() {
        return spec.toString();
    }

    private void begin(CallKind kind) {
        calling.lock();
        call.begin(kind, ++sequence);
        if (closed) {
            calling.unlock();
            throw new IllegalStateException("Cannot run " + kind + ": " + spec + " is closed");
        }
    }

    private void run(Operation described) {
        if (firstFailure != null) {
            throw new CollectiveException(
                    "Cannot run " + described + ", since the group has failed: " + firstFailure.getMessage(),
                    firstFailure.failedRank().orElse(-1),
                    firstFailure);
        }
        checks.check(described);
        try {
            host.run(justTheCall);
        } catch (CollectiveException e) {
            firstFailure = new CollectiveException(
                    described + " failed on " + spec + ": " + e.getMessage(),
                    e.failedRank().orElse(-1),
                    null);
            throw firstFailure;
        }
    }

    private void end() {
        call.release();
        calling.unlock();
    }
}
