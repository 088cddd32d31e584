package io.lockstep.internal.group;

import io.lockstep.AsyncCollectives;
import io.lockstep.CallKind;
import io.lockstep.CollectiveException;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.Work;
import io.lockstep.internal.call.GroupSpec;
import io.lockstep.internal.call.History;
import io.lockstep.internal.call.Pieces;
import io.lockstep.internal.cpu.CpuBackend;
import io.lockstep.internal.dispatch.EngineDispatcher;
import java.util.Optional;
import java.util.function.Consumer;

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
        return ((Group) group).blocking();
    }

    /** Makes a call in place on a host tensor. Only the tensor's type and count are used, and the pieces' memory. */
    public static Work inPieces(
            ProcessGroup group, boolean blocking, CallKind kind, Tensor whole, ReduceOp op, int root, Pieces pieces) {
        Issuer issuer = rankOf(group).issuer();
        return issuer.issue(
                issuer.begin(kind, blocking).inPlace(whole).op(op).root(root).pieces(pieces));
    }

    /** Spends the number of a collective that was refused before it reached the group. */
    public static void skipCollective(ProcessGroup group) {
        rankOf(group).issuer().skip(1);
    }

    /** Returns the first failure that any rank has reported. */
    public static Optional<CollectiveException> failureOf(ProcessGroup group) {
        return rankOf(group).dispatcher().failure();
    }

    public static GroupSpec specOf(ProcessGroup group) {
        return rankOf(group).spec();
    }

    public static History historyOf(ProcessGroup group) {
        return rankOf(group).history();
    }

    /** Passes on each warning of a stall, from a thread of its own. */
    public static void onStall(ProcessGroup group, Consumer<String> listener) {
        rankOf(group).onStall(listener);
    }

    private static Rank rankOf(ProcessGroup group) {
        return ((Group) group).parts();
    }
}
