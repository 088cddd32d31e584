package io.lockstep.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.Device;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.spi.Backend;
import io.lockstep.spi.BackendContext;
import io.lockstep.spi.Transfer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** The back end of ranks that are threads of one JVM, which only transfers. It checks what it is promised. */
class Wires implements Backend {
    /** On the rank that has this option, {@code open} or {@code throw} throws, and {@code hang} waits to be aborted. */
    static final String FAULT = "fault";

    private static final Map<Slot, CompletableFuture<Parcel>> IN_FLIGHT = new ConcurrentHashMap<>();
    private static final AtomicLong TOKENS = new AtomicLong();

    final int rank;
    final int size;
    private final Device device;
    private final long token;
    private final String fault;
    private final long[] sentTo;
    private final long[] receivedFrom;
    private final AtomicLong bytesSent = new AtomicLong();
    private final CompletableFuture<Void> aborted = new CompletableFuture<>();

    private record Slot(long token, int from, int to, long number) {}

    private record Parcel(Tensor tensor, CompletableFuture<Void> taken) {}

    Wires(BackendContext context) {
        this.fault = context.options().getOrDefault(FAULT, "");
        if (fault.equals("open")) {
            throw new IllegalStateException("the wires are not plugged in");
        }
        this.rank = context.hostGroup().rank();
        this.size = context.hostGroup().size();
        this.device = context.device();
        this.token = context.hostGroup().allReduce(TOKENS.incrementAndGet(), ReduceOp.MAX);
        this.sentTo = new long[size];
        this.receivedFrom = new long[size];
    }

    @Override
    public void transfer(List<Transfer> sends, List<Transfer> receives) {
        checkPromises(sends, receives);
        showFault();
        List<Parcel> parcels = new ArrayList<>();
        for (Transfer send : sends) {
            Parcel parcel = new Parcel(send.tensor(), new CompletableFuture<>());
            parcels.add(parcel);
            parcelIn(new Slot(token, rank, send.peer(), sentTo[send.peer()]++)).complete(parcel);
            bytesSent.addAndGet(bytesOf(send.tensor()));
        }
        for (Transfer receive : receives) {
            Slot slot = new Slot(token, receive.peer(), rank, receivedFrom[receive.peer()]++);
            Parcel parcel = unlessAborted(parcelIn(slot));
            IN_FLIGHT.remove(slot);
            assertThat(parcel.tensor().dtype()).isEqualTo(receive.tensor().dtype());
            receive.tensor().copyFrom(parcel.tensor());
            parcel.taken().complete(null);
        }
        parcels.forEach(parcel -> unlessAborted(parcel.taken()));
    }

    void showFault() {
        if (fault.equals("throw")) {
            throw new IllegalStateException("a wire has snapped");
        }
        if (fault.equals("hang")) {
            aborted.join();
        }
    }

    private void checkPromises(List<Transfer> sends, List<Transfer> receives) {
        assertThat(sends.stream().map(Transfer::peer)).doesNotHaveDuplicates().doesNotContain(rank);
        assertThat(receives.stream().map(Transfer::peer))
                .doesNotHaveDuplicates()
                .doesNotContain(rank);
        List<Transfer> all = Stream.concat(receives.stream(), sends.stream()).toList();
        assertThat(all)
                .allMatch(each ->
                        each.tensor().count() > 0 && each.tensor().device().equals(device));
        for (int i = 0; i < receives.size(); i++) {
            Tensor written = receives.get(i).tensor();
            assertThat(all.subList(i + 1, all.size())).noneMatch(other -> overlap(written, other.tensor()));
        }
    }

    private static boolean overlap(Tensor one, Tensor other) {
        return one.address() < other.address() + bytesOf(other) && other.address() < one.address() + bytesOf(one);
    }

    static long bytesOf(Tensor tensor) {
        return tensor.count() * tensor.dtype().byteSize();
    }

    private static CompletableFuture<Parcel> parcelIn(Slot slot) {
        return IN_FLIGHT.computeIfAbsent(slot, absent -> new CompletableFuture<>());
    }

    private <T> T unlessAborted(CompletableFuture<T> future) {
        if (!future.isDone()) {
            CompletableFuture.anyOf(future, aborted).join();
        }
        return future.join();
    }

    @Override
    public Map<String, Long> bytesSent() {
        return bytesSent.get() == 0 ? Map.of() : Map.of(TransferOnlyProvider.TRANSPORT, bytesSent.get());
    }

    @Override
    public void abort(String reason) {
        aborted.completeExceptionally(new IllegalStateException(reason));
    }

    @Override
    public void close() {
        abort("closed");
    }
}
