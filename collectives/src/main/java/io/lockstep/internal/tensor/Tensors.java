package io.lockstep.internal.tensor;

import io.lockstep.DType;
import io.lockstep.Device;
import io.lockstep.DeviceType;
import io.lockstep.Tensor;
import io.lockstep.spi.DeviceMemory;
import java.nio.ByteBuffer;
import java.util.function.Function;

/** Makes tensors of memory that somebody else owns. */
public final class Tensors {
    private Tensors() {}

    public static Tensor wrap(ByteBuffer direct, DType dtype) {
        if (!direct.isDirect() || direct.isReadOnly()) {
            throw new IllegalArgumentException("Cannot wrap a " + (direct.isDirect() ? "read-only" : "heap")
                    + " buffer: use ByteBuffer.allocateDirect, or copy into an allocated tensor");
        }
        if (direct.remaining() % dtype.byteSize() != 0) {
            throw new IllegalArgumentException("Cannot wrap " + direct.remaining() + " bytes as " + dtype
                    + ": the size must be a multiple of " + dtype.byteSize());
        }
        return new TensorView(new HostStorage(direct.slice()), dtype, direct.remaining() / dtype.byteSize());
    }

    /** {@code memoryOf} is asked only for an accelerator, and only once the arguments have passed. */
    public static Tensor wrap(
            Device device, long address, DType dtype, long count, Function<Device, DeviceMemory> memoryOf) {
        long bytes = byteSize(dtype, count);
        if (address == 0 && count > 0) {
            throw new IllegalArgumentException("Cannot wrap " + count + " elements at address 0");
        }
        if (device.type() != DeviceType.CPU && address % dtype.byteSize() != 0) {
            throw new IllegalArgumentException("Cannot wrap address 0x" + Long.toHexString(address) + " as " + dtype
                    + " on " + device + ": it must be a multiple of " + dtype.byteSize());
        }
        Storage storage = device.type() == DeviceType.CPU
                ? new HostStorage(address, bytes)
                : new DeviceStorage(device, memoryOf.apply(device), address, () -> {});
        return new TensorView(storage, dtype, count);
    }

    public static long byteSize(DType dtype, long count) {
        if (count < 0 || count > Long.MAX_VALUE / dtype.byteSize()) {
            throw new IllegalArgumentException("Invalid count " + count + " for " + dtype + ": it must be from 0 to "
                    + Long.MAX_VALUE / dtype.byteSize());
        }
        return count * dtype.byteSize();
    }
}
