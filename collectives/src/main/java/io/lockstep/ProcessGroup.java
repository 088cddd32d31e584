package io.lockstep;

import io.lockstep.internal.group.GroupBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One rank's handle on a set of ranks that call collectives together. All ranks make the same collective calls in the
 * same order. Outputs come first in every argument list, and W below is {@link #size()}.
 *
 * <p><b>Threading.</b> One thread at a time makes calls. Any thread may call {@link #abort}, {@link #close},
 * {@link #allocate} and the accessors at any time.
 *
 * <p><b>Buffers.</b> A call borrows its tensors until it returns, and then its result is in place. Tensors from
 * {@link #allocate} are the fastest, since ranks on one host read them directly.
 *
 * <p><b>Failure.</b> Bad arguments throw {@link IllegalArgumentException}, and a closed tensor or group throws
 * {@link IllegalStateException}, before any traffic. Such a call still takes its sequence number, so it can never pair
 * with a later one. Everything else throws {@link CollectiveException} on every rank: the outputs then hold unspecified
 * values, and all later calls throw with the first failure as their cause.
 */
public interface ProcessGroup extends AutoCloseable {
    /** Returns this rank's number, from 0 to W - 1. */
    int rank();

    /** Returns the number of ranks. */
    int size();

    /** Returns the name that errors use for this group. */
    String name();

    /** Returns the back end's name, such as {@code cpu}. */
    String backend();

    /** Returns this rank's device. */
    Device device();

    /** Returns a tensor of zeros on {@link #device()}. It is released with the group at the latest. */
    Tensor allocate(DType dtype, long count);

    /** As {@link #allocate(DType, long)}, on this group's device or on {@link Device#CPU}. */
    Tensor allocate(DType dtype, long count, Device device);

    /** Replaces the tensor, on every rank, with the reduction of all ranks' tensors. */
    void allReduce(Tensor tensor, ReduceOp op);

    /** As {@link #allReduce(Tensor, ReduceOp)}, in place on an array. */
    void allReduce(double[] values, ReduceOp op);

    /** As {@link #allReduce(Tensor, ReduceOp)}, in place on an array. */
    void allReduce(float[] values, ReduceOp op);

    /** As {@link #allReduce(Tensor, ReduceOp)}, in place on an array. */
    void allReduce(long[] values, ReduceOp op);

    /** As {@link #allReduce(Tensor, ReduceOp)}, in place on an array. */
    void allReduce(int[] values, ReduceOp op);

    /** Returns the reduction of all ranks' values. */
    double allReduce(double value, ReduceOp op);

    /** Returns the reduction of all ranks' values. */
    long allReduce(long value, ReduceOp op);

    /** Copies the root's tensor into every other rank's. */
    void broadcast(Tensor tensor, int root);

    /**
     * Fills {@code out} with every rank's {@code in}, in rank order. {@code out} has W times the count of {@code in},
     * and {@code in} may be this rank's own part of it.
     */
    void allGather(Tensor out, Tensor in);

    /**
     * Reduces all ranks' {@code in}, and gives each rank its slice. Of n elements a rank gets n / W, and the first
     * n % W ranks one more. {@code out} may be this rank's own slice of {@code in}.
     */
    void reduceScatter(Tensor out, Tensor in, ReduceOp op);

    /**
     * Sends {@code in} to this rank's target, and fills {@code out} from its source, or with zeros if it has none.
     * {@code out} has the count of the source's {@code in}, and may be exactly {@code in}.
     */
    void permute(Tensor out, Tensor in, Permutation permutation);

    /** Returns once every rank has called it. */
    void barrier();

    /**
     * Returns the bytes that this rank has sent so far by each transport, such as {@code shm} and {@code tcp}, with the
     * protocol's own. A transport that has carried nothing is left out. The last values stay readable after
     * {@link #close()}.
     */
    Map<String, Long> bytesSent();

    /**
     * Fails the group on all ranks. Their calls throw with this rank's number and host and the reason. The first
     * failure stands, so this does nothing on a group that has failed or is closed.
     */
    void abort(String reason);

    /**
     * Leaves the group without waiting for the others, and releases its tensors. Ranks that still wait on this one get
     * an error. If a call is under way, the group fails first. Closing twice does nothing.
     */
    @Override
    void close();

    /**
     * Runs {@code size} ranks as threads of this JVM, and returns their results in rank order.
     *
     * @throws CollectiveException if a rank throws; it names the first that did, and has its exception as the cause
     */
    static <T extends @Nullable Object> List<T> spawn(int size, RankFunction<T> body) {
        return builder().spawn(size, body);
    }

    /** Returns a builder, for a rank in a process that you started yourself or for {@code spawn} with options. */
    static Builder builder() {
        return new GroupBuilder();
    }

    /** Describes one rank of a new group. Not for use by several threads at once. */
    interface Builder {
        Builder rank(int rank);

        Builder size(int size);

        /** Sets how the ranks find each other. A group of one rank needs none. */
        Builder rendezvous(Rendezvous rendezvous);

        /** Sets the name that errors use. The default is {@code world}. */
        Builder name(String name);

        /** Chooses the back end by name. The default follows from the device. */
        Builder backend(String name);

        /** Sets this rank's device. The default is the back end's device 0, or else {@link Device#CPU}. */
        Builder device(Device device);

        /** Sets how long opening, and each call, may wait for other ranks. The default is 30 minutes. */
        Builder timeout(Duration timeout);

        /**
         * Sets an option. {@link #open()} refuses one that it does not know.
         *
         * <ul>
         *   <li>{@code transport}: {@code auto} (the default) takes shared memory on a host and TCP between hosts;
         *       {@code tcp} takes TCP throughout.
         *   <li>{@code address}: the local address or host name to listen on. The default is what this host's name
         *       resolves to, and loopback under {@code spawn}.
         *   <li>{@code advertised-address}: what other ranks dial, where that differs from {@code address}.
         *   <li>{@code interface}: listen on the address of this network interface, in place of both the above.
         *   <li>{@code ports}: a port or a range to listen in, as in {@code 7000-7063}. The default is any free port.
         *   <li>{@code host}: this rank's host in errors and in the placement. Ranks that give different ones never
         *       share memory. The default is the machine's name.
         *   <li>{@code reproducible}: {@code true} gives the bits of the fold in rank order under any placement, and
         *       sends more between hosts.
         * </ul>
         */
        Builder option(String key, String value);

        /**
         * Waits for all ranks, and returns this rank's group. The caller closes it.
         *
         * @throws CollectiveException if a rank does not come in time, or cannot be reached
         */
        ProcessGroup open();

        /** As {@link ProcessGroup#spawn}, with this builder's name, back end, timeout and options. */
        <T extends @Nullable Object> List<T> spawn(int size, RankFunction<T> body);
    }
}
