package io.lockstep;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Blocking collectives on Java objects, null included. They are written with Kryo and need not be {@code Serializable}.
 * Classes are looked up in the calling thread's context class loader. Objects travel by the cpu back end.
 *
 * <p><b>Threading and order</b> are as for {@link ProcessGroup}.
 *
 * <p><b>Ownership.</b> Arguments are left alone, and every result is a fresh copy, a rank's own value included.
 *
 * <p><b>Failure.</b> An object that cannot be written or read fails the group on every rank, with its class's name.
 *
 * <p>Only Lockstep implements this interface, and it may gain methods.
 */
public interface ObjectCollectives {
    /** Returns the root's value. The other ranks' values are ignored. */
    <T extends @Nullable Object> T broadcast(@Nullable T value, int root);

    /** Returns all ranks' values in rank order. */
    <T extends @Nullable Object> List<T> allGather(T value);

    /** Returns all ranks' values in rank order on the root, and an empty list elsewhere. */
    <T extends @Nullable Object> List<T> gather(T value, int root);

    /** Returns the root's {@code values.get(rank)}. Off the root the list is empty. */
    <T extends @Nullable Object> T scatter(List<T> values, int root);

    /** Sends {@code values.get(r)} to rank r, and returns what the ranks sent to this one, in rank order. */
    <T extends @Nullable Object> List<T> allToAll(List<T> values);

    /** Returns the value of this rank's source, or null if it has none. */
    <T extends @Nullable Object> @Nullable T permute(T value, Permutation permutation);

    /** As {@link #send(Object, int, int)} with tag 0. */
    void send(@Nullable Object value, int to);

    /** As {@link ProcessGroup#send(Tensor, int, int)}, with which it shares its tags. */
    void send(@Nullable Object value, int to, int tag);

    /** As {@link #recv(int, int)} with tag 0. */
    @SuppressWarnings("TypeParameterUnusedInFormals") // Only the two ends know the type.
    <T extends @Nullable Object> T recv(int from);

    /** Returns the next object that has this tag from one rank. */
    @SuppressWarnings("TypeParameterUnusedInFormals") // Only the two ends know the type.
    <T extends @Nullable Object> T recv(int from, int tag);
}
