package io.lockstep.testing;

import io.lockstep.spi.DeviceMemory;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;

/** Java arrays behind addresses that no processor maps. Reaching outside a live allocation throws. */
final class MadeUpMemory implements DeviceMemory {
    private static final long GAP = 4096;

    private final AtomicLong nextAddress = new AtomicLong(1L << 62);
    private final NavigableMap<Long, byte[]> allocations = new ConcurrentSkipListMap<>();

    int liveAllocations() {
        return allocations.size();
    }

    @Override
    public long allocate(long bytes) {
        long address = nextAddress.getAndAdd((bytes / GAP + 2) * GAP);
        allocations.put(address, new byte[Math.toIntExact(bytes)]);
        return address;
    }

    @Override
    public void free(long address) {
        Objects.requireNonNull(allocations.remove(address), "freed what is not allocated");
    }

    @Override
    public void read(long address, ByteBuffer into) {
        into.put(at(address, into.remaining()));
    }

    @Override
    public void write(long address, ByteBuffer from) {
        at(address, from.remaining()).put(from);
    }

    private ByteBuffer at(long address, int length) {
        Map.Entry<Long, byte[]> allocation = allocations.floorEntry(address);
        return ByteBuffer.wrap(allocation.getValue(), Math.toIntExact(address - allocation.getKey()), length);
    }
}
