package io.lockstep;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * What every rank runs. If it throws on one rank, the group fails and the other ranks are released.
 *
 * <p>Users may implement this interface: any method that it gains will have a default.
 *
 * @param <T> each rank's result
 */
@FunctionalInterface
public interface RankFunction<T extends @Nullable Object> extends Serializable {
    /** Runs one rank. The caller owns the group, and closes it afterwards. */
    T apply(ProcessGroup group) throws Exception;
}
