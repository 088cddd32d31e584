package io.lockstep.internal.device;

import io.lockstep.internal.call.GroupSpec;
import io.lockstep.internal.memory.Scratch;
import io.lockstep.internal.tensor.TensorView;
import io.lockstep.spi.Backend;
import io.lockstep.spi.Transfer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One step on a back end that moves bytes. It keeps the promises that {@link Backend#transfer} is given. */
final class TransferStep {
    private final GroupSpec spec;
    private final Backend backend;
    private final Supplier<Scratch> newScratch;

    record TensorTransfer(int peer, TensorView tensor) implements Transfer {}

    TransferStep(GroupSpec spec, Backend backend, Supplier<Scratch> newScratch) {
        this.spec = spec;
        this.backend = backend;
        this.newScratch = newScratch;
    }

    /** Each function gives the tensor for a rank, this one included, or null. */
    void move(IntFunction<@Nullable TensorView> to, IntFunction<@Nullable TensorView> from) {
        List<TensorTransfer> sends = transfers(to);
        List<TensorTransfer> receives = transfers(from);
        try (Scratch scratch = newScratch.get()) {
            sends.replaceAll(send -> {
                if (receives.stream().noneMatch(receive -> receive.tensor().overlaps(send.tensor()))) {
                    return send;
                }
                TensorView copy =
                        scratch.allocate(send.tensor().dtype(), send.tensor().count(), spec.device());
                copy.copyFrom(send.tensor());
                return new TensorTransfer(send.peer(), copy);
            });
            if (!sends.isEmpty() || !receives.isEmpty()) {
                backend.transfer(List.copyOf(sends), List.copyOf(receives));
            }
        }
        TensorView given = to.apply(spec.rank());
        TensorView kept = from.apply(spec.rank());
        if (given != null && kept != null && given.pinnedAddress() != kept.pinnedAddress()) {
            kept.copyFrom(given);
        }
    }

    private List<TensorTransfer> transfers(IntFunction<@Nullable TensorView> tensorOf) {
        List<TensorTransfer> transfers = new ArrayList<>();
        for (int peer = 0; peer < spec.size(); peer++) {
            TensorView tensor = peer == spec.rank() ? null : tensorOf.apply(peer);
            if (tensor != null && tensor.count() > 0) {
                transfers.add(new TensorTransfer(peer, tensor));
            }
        }
        return transfers;
    }
}
