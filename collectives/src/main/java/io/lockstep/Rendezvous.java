package io.lockstep;

import io.lockstep.internal.rendezvous.DirectoryRendezvous;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * How the ranks of a new group find each other. Each hands in a small card, and gets everybody's. The cards hold the
 * group's secret, so whoever can read them can join the group: keep them out of logs.
 *
 * <p>Users may implement this interface: any method that it gains will have a default.
 */
@FunctionalInterface
public interface Rendezvous {
    /**
     * Waits for all ranks, and returns their cards in rank order. Called once by each rank for each group.
     *
     * @throws CollectiveException if a rank has not come within {@code timeout}, or cannot come
     */
    List<byte[]> exchange(int rank, int size, byte[] card, Duration timeout);

    /**
     * Meets in a folder that all ranks can write to, which is created if need be. The folder serves one opening group
     * at a time, and can be used again afterwards, even after a crash.
     */
    static Rendezvous directory(Path path) {
        return new DirectoryRendezvous(path);
    }
}
