package io.lockstep.internal.device.driver;

import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.internal.tensor.TensorView;
import io.lockstep.spi.Call;
import java.util.ArrayList;
import java.util.List;

/**
 * Cuts a group's calls into launches. A vendor runs the calls of its group in any order, so a call that depends on an
 * earlier one begins a new launch. A vendor also needs the same groups on all ranks, so a cut on one is a cut on all.
 */
final class Launches {
    private static final int MOST_CALLS = 128;

    private Launches() {}

    static List<List<? extends Call>> cut(List<? extends Call> calls, ProcessGroup hostGroup) {
        // For each call, the first call that may share its launch.
        int[] earliest = new int[calls.size()];
        for (int later = 1; later < calls.size(); later++) {
            int first = later;
            while (first > 0 && later - first + 1 < MOST_CALLS && !conflict(calls.get(first - 1), calls.get(later))) {
                first--;
            }
            earliest[later] = first;
        }
        if (calls.size() > 1) {
            hostGroup.allReduce(earliest, ReduceOp.MAX);
        }
        List<List<? extends Call>> launches = new ArrayList<>();
        int start = 0;
        for (int next = 1; next <= calls.size(); next++) {
            if (next == calls.size() || earliest[next] > start) {
                launches.add(calls.subList(start, next));
                start = next;
            }
        }
        return launches;
    }

    private static boolean conflict(Call one, Call other) {
        return overlap(one.outputs(), other.inputs())
                || overlap(one.outputs(), other.outputs())
                || overlap(one.inputs(), other.outputs());
    }

    private static boolean overlap(List<? extends Tensor> some, List<? extends Tensor> others) {
        for (Tensor one : some) {
            for (Tensor other : others) {
                if (TensorView.of(one).overlaps(TensorView.of(other))) {
                    return true;
                }
            }
        }
        return false;
    }
}
