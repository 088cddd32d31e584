package io.lockstep.spi;

import io.lockstep.CallKind;
import io.lockstep.DType;
import io.lockstep.Permutation;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import java.util.List;

/**
 * A collective whose arguments have been checked. It and its tensors are valid until the method that got it returns,
 * or its {@link Launch} is closed, and must not be kept.
 *
 * <p>A side that has a part for each rank is either a list of W tensors, or one tensor whose n elements are shared out
 * in rank order: n / W to each, and one more to the first n % W. A call in place has the same tensor on both sides,
 * but an allReduce or a broadcast need not be in place. Sends and receives are not calls of a back end.
 *
 * <p>Only Lockstep implements this interface, and it may gain methods.
 */
public interface Call {
    /** Returns the operation. */
    CallKind kind();

    /** Returns the call's number in its group, from 1. */
    long sequence();

    /** Returns the type of all its tensors. */
    DType dtype();

    /** Has a meaning only for the kinds that reduce. */
    ReduceOp op();

    /** Has a meaning only for the kinds that have a root. */
    int root();

    /** Has a meaning only for a permute. */
    Permutation permutation();

    /** Returns the tensors that it reads on this rank, which may be none. */
    List<? extends Tensor> inputs();

    /** Returns the tensors that it writes on this rank, which may be none. */
    List<? extends Tensor> outputs();
}
