package io.lockstep.internal.device.driver;

import io.lockstep.CallKind;
import io.lockstep.ReduceOp;
import io.lockstep.internal.call.Kinds;
import io.lockstep.internal.call.Routes;
import io.lockstep.internal.device.driver.Collective.Kind;
import io.lockstep.internal.tensor.TensorView;
import io.lockstep.spi.Call;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Turns calls into vendor calls. The choice rests only on what all ranks know, which is kinds, types and counts. Where
 * this rank's tensors lie is its own affair, and is made up for with copies.
 */
final class Planner {
    private final int rank;
    private final int size;
    private final Capabilities capabilities;

    Planner(int rank, int size, Capabilities capabilities) {
        this.rank = rank;
        this.size = size;
        this.capabilities = capabilities;
    }

    boolean supports(Call call) {
        return switch (call.kind()) {
            case ALL_REDUCE, REDUCE, REDUCE_SCATTER -> capabilities.reduces(call.dtype(), opOf(call));
            default -> !Kinds.reduces(call.kind());
        };
    }

    /** Spares the other calls a plan that only counts it. */
    boolean mayNeedScratch(Call call) {
        return switch (call.kind()) {
            case REDUCE_SCATTER, ALL_GATHER, ALL_TO_ALL, PERMUTE -> true;
            default -> false;
        };
    }

    /** Before 2.29.7, NCCL leaves the tail of a lone rank's AVG unwritten. */
    private ReduceOp opOf(Call call) {
        return size == 1 && call.op() == ReduceOp.AVG ? ReduceOp.SUM : call.op();
    }

    void add(Call call, Plan plan) {
        Routes routes = new Routes(call, rank, size);
        switch (call.kind()) {
            case ALL_REDUCE, REDUCE ->
                plan.add(reducing(
                        call.kind() == CallKind.REDUCE ? Kind.REDUCE : Kind.ALL_REDUCE,
                        call,
                        routes.input(rank),
                        routes.output(rank).address(),
                        call.root()));
            case REDUCE_SCATTER -> reduceScatter(call, routes, plan);
            case BROADCAST -> broadcast(call.root(), routes, plan);
            case ALL_GATHER -> allGather(routes, plan);
            default -> exchange(routes, plan);
        }
    }

    private Collective reducing(Kind kind, Call call, TensorView in, long out, int root) {
        return new Collective(kind, in.address(), out, in.count(), call.dtype(), opOf(call), root);
    }

    private void reduceScatter(Call call, Routes routes, Plan plan) {
        List<TensorView> parts = parts(routes::input);
        TensorView out = routes.output(rank);
        if (!areEven(parts)) {
            for (int owner = 0; owner < size; owner++) {
                TensorView part = parts.get(owner);
                plan.add(reducing(Kind.REDUCE, call, part, (owner == rank ? out : part).address(), owner));
            }
            return;
        }
        long bytes = out.byteSize();
        long in = parts.get(0).address();
        long result = out.address();
        if (!areEndToEnd(parts)) {
            in = plan.scratch(size * bytes);
            for (int owner = 0; owner < size; owner++) {
                plan.copyBefore(in + owner * bytes, parts.get(owner).address(), bytes);
            }
        } else if (out.overlaps(parts.get(rank)) && !capabilities.partsInPlace()) {
            result = plan.scratch(bytes);
            plan.copyAfter(out.address(), result, bytes);
        }
        plan.add(new Collective(Kind.REDUCE_SCATTER, in, result, out.count(), call.dtype(), opOf(call), 0));
    }

    private void broadcast(int root, Routes routes, Plan plan) {
        TensorView out = routes.output(rank);
        if (rank == root) {
            plan.copyBefore(out.address(), routes.input(rank).address(), out.byteSize());
        }
        plan.add(Collective.moving(Kind.BROADCAST, out.address(), out.address(), out.byteSize(), root));
    }

    private void allGather(Routes routes, Plan plan) {
        List<TensorView> parts = parts(routes::output);
        if (!areEven(parts)) {
            exchange(routes, plan);
            return;
        }
        TensorView in = routes.input(rank);
        long bytes = in.byteSize();
        long source = in.address();
        long out = parts.get(0).address();
        if (!areEndToEnd(parts)) {
            out = plan.scratch(size * bytes);
            for (int owner = 0; owner < size; owner++) {
                plan.copyAfter(parts.get(owner).address(), out + owner * bytes, bytes);
            }
        } else if (in.overlaps(parts.get(rank)) && !capabilities.partsInPlace()) {
            source = plan.scratch(bytes);
            plan.copyBefore(source, in.address(), bytes);
        }
        plan.add(Collective.moving(Kind.ALL_GATHER, source, out, bytes, 0));
    }

    private void exchange(Routes routes, Plan plan) {
        List<TensorView> targets = IntStream.range(0, size)
                .filter(peer -> peer != rank && routes.flows(peer, rank))
                .mapToObj(routes::output)
                .toList();
        List<SendRecv> transfers = new ArrayList<>();
        for (int peer = 0; peer < size; peer++) {
            if (peer != rank && routes.flows(rank, peer)) {
                send(peer, routes.input(peer), targets, plan).ifPresent(transfers::add);
            }
            if (peer != rank && routes.flows(peer, rank) && routes.output(peer).count() > 0) {
                TensorView target = routes.output(peer);
                transfers.add(new SendRecv(false, peer, target.address(), target.byteSize()));
            }
        }
        plan.add(transfers);
        if (routes.flows(rank, rank)) {
            TensorView kept = routes.output(rank);
            plan.copyBefore(kept.address(), routes.input(rank).address(), kept.byteSize());
        } else if (routes.getsZeros()) {
            plan.zeroAfter(routes.output(rank).address(), routes.output(rank).byteSize());
        }
    }

    private static Optional<SendRecv> send(int peer, TensorView source, List<TensorView> targets, Plan plan) {
        if (source.count() == 0) {
            return Optional.empty();
        }
        long address = source.address();
        if (targets.stream().anyMatch(source::overlaps)) {
            address = plan.scratch(source.byteSize());
            plan.copyBefore(address, source.address(), source.byteSize());
        }
        return Optional.of(new SendRecv(true, peer, address, source.byteSize()));
    }

    private List<TensorView> parts(IntFunction<TensorView> partOf) {
        return IntStream.range(0, size).mapToObj(partOf).toList();
    }

    private static boolean areEven(List<TensorView> parts) {
        return parts.stream().allMatch(part -> part.count() == parts.get(0).count());
    }

    private static boolean areEndToEnd(List<TensorView> parts) {
        TensorView first = parts.get(0);
        return first.count() == 0
                || IntStream.range(0, parts.size())
                        .allMatch(i -> parts.get(i).address() == first.address() + i * first.byteSize());
    }
}
