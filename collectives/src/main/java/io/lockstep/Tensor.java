package io.lockstep;

import io.lockstep.internal.backend.Registry;
import io.lockstep.internal.tensor.Tensors;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * A flat, typed run of off-heap memory. Get one from {@link ProcessGroup#allocate}, or wrap memory that you have.
 *
 * <p><b>Ownership.</b> An allocated tensor belongs to its group, and is released by {@link #close()} or with the group.
 * Wrapped memory stays its owner's. Using a closed tensor, or a view of one, throws {@link IllegalStateException}.
 *
 * <p><b>Threading.</b> Any thread may use or close a tensor. Writing one that a call is using, or reading one that a
 * call is writing, gives unspecified values but never a crash.
 *
 * <p><b>Conversion.</b> Copies convert by value, as a Java cast does: floating-point targets round to nearest, integer
 * targets drop the fraction and wrap, and BOOL takes 1 for anything but zero.
 *
 * <p>Only Lockstep implements this interface, and it may gain methods.
 */
public interface Tensor extends AutoCloseable {
    /** Returns the type of the elements. */
    DType dtype();

    /** Returns the number of elements. */
    long count();

    /** Returns where the memory is. */
    Device device();

    /** Returns the address of the first element on {@link #device()}, which is valid until the tensor is closed. */
    long address();

    /** Sets every element, and returns this tensor. */
    Tensor fill(double value);

    /** Copies in exactly {@link #count()} values, and returns this tensor. Use {@link #slice} to write a part. */
    Tensor copyFrom(double[] values);

    /** As {@link #copyFrom(double[])}. */
    Tensor copyFrom(float[] values);

    /** As {@link #copyFrom(double[])}. */
    Tensor copyFrom(long[] values);

    /** As {@link #copyFrom(double[])}. */
    Tensor copyFrom(int[] values);

    /** As {@link #copyFrom(double[])}. */
    Tensor copyFrom(byte[] values);

    /** As {@link #copyFrom(double[])}, from a tensor of any type on any device. */
    Tensor copyFrom(Tensor source);

    /** Copies out to an array of exactly {@link #count()} values. Use {@link #slice} to read a part. */
    void copyTo(double[] values);

    /** As {@link #copyTo(double[])}. */
    void copyTo(float[] values);

    /** As {@link #copyTo(double[])}. */
    void copyTo(long[] values);

    /** As {@link #copyTo(double[])}. */
    void copyTo(int[] values);

    /** As {@link #copyTo(double[])}. */
    void copyTo(byte[] values);

    /** As {@link #copyTo(double[])}, to a tensor of any type on any device. */
    void copyTo(Tensor target);

    /**
     * Returns the elements in a new array.
     *
     * @throws IllegalStateException if they are too many for an array: slice the tensor first
     */
    double[] toDoubleArray();

    /** As {@link #toDoubleArray()}. */
    float[] toFloatArray();

    /** As {@link #toDoubleArray()}. */
    long[] toLongArray();

    /** As {@link #toDoubleArray()}. */
    int[] toIntArray();

    /** Returns each element converted to a byte. For the raw bytes of a wider type, use {@link #bytes()}. */
    byte[] toByteArray();

    /** Returns a view of {@code count} elements starting at {@code from}. It shares this tensor's memory. */
    Tensor slice(long from, long count);

    /** Returns consecutive views with these counts, which must add up to {@link #count()}. */
    List<Tensor> split(long... counts);

    /**
     * Returns a view of a host tensor of under 2 GiB, in native byte order. The memory stays mapped, and is given to no
     * other tensor, for as long as the buffer or a view of it is reachable, even after {@link #close()}.
     */
    ByteBuffer bytes();

    /**
     * Orders Lockstep's later work on this tensor's device after what another library has queued on {@code stream} so
     * far, and returns this tensor without waiting. The stream is a {@code CUstream}, a {@code hipStream_t}, an
     * {@code aclrtStream} or the address of a {@code sycl::queue}. For the other way round, a call that has completed
     * has finished on the device, and {@link Work#blockStream} does without the wait.
     *
     * @throws IllegalStateException for a host tensor
     */
    Tensor waitForStream(long stream);

    /**
     * Releases an allocated tensor, once the calls that use it have ended. Closing a view ends that view alone. Closing
     * twice does nothing.
     */
    @Override
    void close();

    /** Wraps the bytes between a writable direct buffer's position and limit, which are read in native byte order. */
    static Tensor wrap(ByteBuffer direct, DType dtype) {
        return Tensors.wrap(direct, dtype);
    }

    /**
     * Wraps another library's memory, with no copy. The caller keeps it valid until the tensor is closed and its calls
     * have ended. A wrong address can end the JVM. On an accelerator the address must be a multiple of the element's
     * size, and work that is still queued on the memory needs {@link #waitForStream}.
     */
    static Tensor wrap(Device device, long address, DType dtype, long count) {
        return Tensors.wrap(device, address, dtype, count, Registry::memoryOf);
    }
}
