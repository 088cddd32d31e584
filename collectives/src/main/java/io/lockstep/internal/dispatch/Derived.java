package io.lockstep.internal.dispatch;

import io.lockstep.CallKind;
import io.lockstep.Device;
import io.lockstep.ProcessGroup;
import io.lockstep.internal.call.GroupSpec;
import io.lockstep.internal.call.Kinds;
import io.lockstep.internal.call.Routes;
import io.lockstep.internal.cpu.HostKernels;
import io.lockstep.internal.tensor.TensorView;
import io.lockstep.spi.Backend;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Builds every collective from transfers. A reduction sends each slice to its owner, who folds in rank order on the
 * host and sends the result on. So the bits are those of the cpu back end on one host.
 */
final class Derived {
    /** A reduction moves in rounds, with this much scratch memory whatever its size. */
    private static final long SCRATCH_BYTES = 4 << 20;

    private final int rank;
    private final int size;
    private final Device device;
    private final ProcessGroup hostGroup;
    private final Allocator allocator;
    private final Mover mover;
    private final HostKernels kernels = new HostKernels();

    Derived(GroupSpec spec, Backend backend, ProcessGroup hostGroup, Allocator allocator) {
        this.rank = spec.rank();
        this.size = spec.size();
        this.device = spec.device();
        this.hostGroup = hostGroup;
        this.allocator = allocator;
        this.mover = new Mover(spec, backend, allocator);
    }

    void run(BorrowedCall call) {
        Routes routes = new Routes(call, rank, size);
        if (Kinds.reduces(call.kind())) {
            reduce(call, routes);
            return;
        }
        mover.move(
                peer -> routes.flows(rank, peer) ? routes.input(peer) : null,
                peer -> routes.flows(peer, rank) ? routes.output(peer) : null);
        if (routes.getsZeros()) {
            routes.output(rank).fill(0);
        }
    }

    private void reduce(BorrowedCall call, Routes routes) {
        long longest = IntStream.range(0, size)
                .mapToLong(owner -> routes.part(call.inputs(), owner).count())
                .max()
                .orElse(0);
        long piece = Math.min(
                longest, Math.max(1, SCRATCH_BYTES / size / call.dtype().byteSize()));
        try (Scratch scratch = new Scratch(allocator)) {
            TensorView onDevice = scratch.allocate(call.dtype(), size * piece, device);
            TensorView onHost = scratch.allocate(call.dtype(), size * piece, Device.CPU);
            // No rank begins a transfer while another may yet fail to allocate, or be held up in that by the transfer.
            hostGroup.barrier();
            for (long offset = 0; offset < longest; offset += piece) {
                reducePiece(call, routes, offset, piece, onDevice, onHost);
            }
        }
    }

    private void reducePiece(
            BorrowedCall call, Routes routes, long offset, long piece, TensorView onDevice, TensorView onHost) {
        IntFunction<TensorView> in = owner -> clip(routes.part(call.inputs(), owner), offset, piece);
        long count = in.apply(rank).count();
        mover.move(in, peer -> onDevice.slice(peer * count, count));
        onHost.slice(0, size * count).copyFrom(onDevice.slice(0, size * count));

        List<TensorView> values = IntStream.range(0, size)
                .mapToObj(peer -> onHost.slice(peer * count, count))
                .toList();
        boolean isScan = call.kind() == CallKind.SCAN || call.kind() == CallKind.EXCLUSIVE_SCAN;
        // From the last rank down, so that each result overwrites a value that is no longer needed.
        for (int peer = isScan ? size - 1 : 0; peer >= 0; peer--) {
            int folded = !isScan ? size : call.kind() == CallKind.SCAN ? peer + 1 : peer;
            kernels.fold(values.get(peer), values.subList(0, folded), call.op());
        }
        if (call.kind() == CallKind.REDUCE_SCATTER) {
            clip(call.outputs().get(0), offset, piece).copyFrom(values.get(0));
            return;
        }
        long results = isScan ? size * count : count;
        onDevice.slice(0, results).copyFrom(onHost.slice(0, results));
        mover.move(
                peer -> routes.flows(rank, peer) ? onDevice.slice(isScan ? peer * count : 0, count) : null,
                owner -> routes.flows(owner, rank) ? clip(routes.part(call.outputs(), owner), offset, piece) : null);
    }

    private static TensorView clip(TensorView tensor, long offset, long count) {
        long start = Math.min(offset, tensor.count());
        return tensor.slice(start, Math.min(count, tensor.count() - start));
    }
}
