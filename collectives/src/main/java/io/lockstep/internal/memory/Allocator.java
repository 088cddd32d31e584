package io.lockstep.internal.memory;

import io.lockstep.DType;
import io.lockstep.Device;
import io.lockstep.internal.call.GroupSpec;
import io.lockstep.internal.tensor.DeviceStorage;
import io.lockstep.internal.tensor.Storage;
import io.lockstep.internal.tensor.TensorView;
import io.lockstep.internal.tensor.Tensors;
import io.lockstep.spi.DeviceMemory;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Allocates a group's tensors, and closes those that are left when the group closes. Thread-safe. */
public final class Allocator {
    private final GroupSpec spec;
    private final HostMemory host;
    private final Map<Object, Storage> live = new ConcurrentHashMap<>();
    private volatile boolean closed;

    public interface HostMemory {
        Storage allocate(long bytes, Runnable onRelease);
    }

    public Allocator(GroupSpec spec, HostMemory host) {
        this.spec = spec;
        this.host = host;
    }

    public TensorView allocate(DType dtype, long count, Device device) {
        return allocate(dtype, count, device, null);
    }

    /** A device's tensor comes from {@code memory}, or from the provider's if that is null. */
    public TensorView allocate(DType dtype, long count, Device device, @Nullable DeviceMemory memory) {
        long bytes = Tensors.byteSize(dtype, count);
        requireOpen();
        Object key = new Object();
        Storage storage = newStorage(bytes, device, memory, () -> live.remove(key));
        live.put(key, storage);
        if (closed) {
            storage.close();
            requireOpen();
        }
        return new TensorView(storage, dtype, count);
    }

    public void close() {
        closed = true;
        live.values().forEach(Storage::close);
    }

    private Storage newStorage(long bytes, Device device, @Nullable DeviceMemory given, Runnable onRelease) {
        if (device.equals(Device.CPU)) {
            return host.allocate(bytes, onRelease);
        }
        if (spec.provider() == null || !device.equals(spec.device())) {
            throw new IllegalArgumentException(
                    "Cannot allocate on " + device + ": " + spec + " is on " + spec.device());
        }
        DeviceMemory memory = given != null ? given : spec.provider().memory(device);
        long address = memory.allocate(bytes);
        return new DeviceStorage(device, memory, address, () -> {
            memory.free(address);
            onRelease.run();
        });
    }

    private void requireOpen() {
        if (closed) {
            throw new IllegalStateException("Cannot allocate: " + spec + " is closed");
        }
    }
}
