package io.lockstep.internal.group;

import io.lockstep.AsyncCollectives;
import io.lockstep.CollectiveException;
import io.lockstep.ProcessGroup;
import io.lockstep.internal.cpu.CpuBackend;
import io.lockstep.internal.dispatch.EngineDispatcher;
import java.util.Optional;

/** What Lockstep's other parts need of a group, and its API does not offer. */
public final class Internals {
    private Internals() {}

    public static CpuBackend engineOf(ProcessGroup group) {
        if (rankOf(group).dispatcher() instanceof EngineDispatcher dispatcher) {
            return dispatcher.host();
        }
        throw new IllegalArgumentException(group + " is fake, and has no engine");
    }

    /** Returns the blocking calls in the shape of the async ones. Their work has always completed. */
    public static AsyncCollectives blockingCallsOf(ProcessGroup group) {
        return new TensorCalls(rankOf(group).issuer(), true);
    }

    /** Spends the number of a collective that was refused before it reached the group. */
    public static void skipCollective(ProcessGroup group) {
        rankOf(group).issuer().skip(1);
    }

    /** Returns the first failure that any rank has reported. */
    public static Optional<CollectiveException> failureOf(ProcessGroup group) {
        return rankOf(group).dispatcher().failure();
    }

    private static Rank rankOf(ProcessGroup group) {
        return ((Group) group).parts();
    }
}
