package io.lockstep.examples.logistic;

import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import java.util.Arrays;
import java.util.List;

/** Two ways to give every rank the sum of all ranks' gradients. */
public enum Exchange {
    ALL_REDUCE {
        @Override
        void sum(ProcessGroup group, double[] values) {
            group.allReduce(values, ReduceOp.SUM);
        }
    },

    REDUCE_SCATTER {
        @Override
        void sum(ProcessGroup group, double[] values) {
            long[] counts = new long[group.size()];
            Arrays.setAll(
                    counts, rank -> values.length / counts.length + (rank < values.length % counts.length ? 1 : 0));
            try (Tensor all = group.allocate(DType.FLOAT64, values.length).copyFrom(values)) {
                List<Tensor> slices = all.split(counts);
                Tensor own = slices.get(group.rank());
                group.reduceScatter(own, slices, ReduceOp.SUM);
                // An optimiser that works element by element would update just its own slice here.
                group.allGather(slices, own);
                all.copyTo(values);
            }
        }
    };

    abstract void sum(ProcessGroup group, double[] values);
}
