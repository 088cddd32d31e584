package io.lockstep;

import java.util.List;

/**
 * A group's tensor calls, in a form that returns at once while a background thread does the work.
 *
 * <p><b>Threading and failure</b> are as for {@link ProcessGroup}. Bad arguments throw here, and everything else comes
 * through the {@link Work}.
 *
 * <p><b>Buffers.</b> A call borrows its tensors until its work completes. Until then, do not write them or read its
 * outputs. A later collective on the same group may use them, since collectives run in order; a send or receive may
 * not. Lists are copied, and closing a borrowed tensor takes effect afterwards.
 *
 * <p>Only Lockstep implements this interface, and it may gain methods.
 */
public interface AsyncCollectives {
    /** Starts {@link ProcessGroup#allReduce(Tensor, ReduceOp)}. */
    Work allReduce(Tensor tensor, ReduceOp op);

    /** Starts {@link ProcessGroup#reduce(Tensor, ReduceOp, int)}. */
    Work reduce(Tensor tensor, ReduceOp op, int root);

    /** Starts {@link ProcessGroup#scan(Tensor, ReduceOp)}. */
    Work scan(Tensor tensor, ReduceOp op);

    /** Starts {@link ProcessGroup#exclusiveScan(Tensor, ReduceOp)}. */
    Work exclusiveScan(Tensor tensor, ReduceOp op);

    /** Starts {@link ProcessGroup#broadcast(Tensor, int)}. */
    Work broadcast(Tensor tensor, int root);

    /** Starts {@link ProcessGroup#allGather(Tensor, Tensor)}. */
    Work allGather(Tensor out, Tensor in);

    /** Starts {@link ProcessGroup#allGather(List, Tensor)}. */
    Work allGather(List<Tensor> out, Tensor in);

    /** Starts {@link ProcessGroup#reduceScatter(Tensor, Tensor, ReduceOp)}. */
    Work reduceScatter(Tensor out, Tensor in, ReduceOp op);

    /** Starts {@link ProcessGroup#reduceScatter(Tensor, List, ReduceOp)}. */
    Work reduceScatter(Tensor out, List<Tensor> in, ReduceOp op);

    /** Starts {@link ProcessGroup#allToAll(Tensor, Tensor)}. */
    Work allToAll(Tensor out, Tensor in);

    /** Starts {@link ProcessGroup#allToAll(List, List)}. */
    Work allToAll(List<Tensor> out, List<Tensor> in);

    /** Starts {@link ProcessGroup#gather(List, Tensor, int)}. */
    Work gather(List<Tensor> out, Tensor in, int root);

    /** Starts {@link ProcessGroup#scatter(Tensor, List, int)}. */
    Work scatter(Tensor out, List<Tensor> in, int root);

    /** Starts {@link ProcessGroup#permute(Tensor, Tensor, Permutation)}. */
    Work permute(Tensor out, Tensor in, Permutation permutation);

    /** Starts {@link ProcessGroup#send(Tensor, int)}. */
    Work send(Tensor tensor, int to);

    /** Starts {@link ProcessGroup#send(Tensor, int, int)}. */
    Work send(Tensor tensor, int to, int tag);

    /** Starts {@link ProcessGroup#recv(Tensor, int)}. */
    Work recv(Tensor tensor, int from);

    /** Starts {@link ProcessGroup#recv(Tensor, int, int)}. */
    Work recv(Tensor tensor, int from, int tag);

    /** Starts {@link ProcessGroup#barrier()}. */
    Work barrier();
}
