package io.lockstep.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.CallKind;
import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.spi.BackendContext;
import io.lockstep.spi.Call;
import io.lockstep.spi.Transfer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** Has a broadcast and an INT32 sum of its own, and gaps everywhere else. */
final class MadeUpBackend extends Wires {
    private final ProcessGroup hostGroup;
    private final AtomicLong ownBytes = new AtomicLong();

    private record Leg(int peer, Tensor tensor) implements Transfer {}

    MadeUpBackend(BackendContext context) {
        super(context);
        this.hostGroup = context.hostGroup();
    }

    @Override
    public boolean supports(Call call) {
        return call.kind() == CallKind.BROADCAST
                || (call.kind() == CallKind.ALL_REDUCE && call.dtype() == DType.INT32 && call.op() == ReduceOp.SUM);
    }

    @Override
    public void run(List<? extends Call> calls) {
        showFault();
        for (Call call : calls) {
            assertThat(supports(call)).as("supports %s", call).isTrue();
            Tensor in = call.inputs().get(0);
            Tensor out = call.outputs().get(0);
            ownBytes.addAndGet(bytesOf(out));
            if (call.kind() == CallKind.ALL_REDUCE) {
                int[] values = in.toIntArray();
                hostGroup.allReduce(values, ReduceOp.SUM);
                out.copyFrom(values);
            } else if (out.count() > 0) {
                broadcast(out, in, call.root());
            }
        }
    }

    private void broadcast(Tensor out, Tensor in, int root) {
        if (rank != root) {
            transfer(List.of(), List.of(new Leg(root, out)));
            return;
        }
        out.copyFrom(in);
        transfer(
                IntStream.range(0, size)
                        .filter(peer -> peer != root)
                        .<Transfer>mapToObj(peer -> new Leg(peer, in))
                        .toList(),
                List.of());
    }

    @Override
    public Map<String, Long> bytesSent() {
        Map<String, Long> sent = new HashMap<>(super.bytesSent());
        if (ownBytes.get() > 0) {
            sent.put(MadeUpDeviceProvider.OWN_CALLS, ownBytes.get());
        }
        return sent;
    }
}
