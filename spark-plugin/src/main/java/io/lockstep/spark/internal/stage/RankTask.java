package io.lockstep.spark.internal.stage;

import io.lockstep.Device;
import io.lockstep.ProcessGroup;
import io.lockstep.spark.internal.compat.ScalaBridge;
import io.lockstep.spark.internal.settings.Settings;
import io.lockstep.spark.internal.task.Failures;
import io.lockstep.spark.internal.task.MemoryShare;
import io.lockstep.spark.internal.task.TaskDevice;
import io.lockstep.spark.internal.task.TaskGroups;
import java.io.Serializable;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.runtime.AbstractFunction1;

/** One barrier task: it opens the group, runs the body, and fails the group with whatever the body throws, and when. */
final class RankTask extends AbstractFunction1<Iterator<InternalRow>, Iterator<Tuple2<Integer, InternalRow>>>
        implements Serializable {
    private static final long serialVersionUID = 1L;

    private final Settings settings;
    private final RankBody body;

    RankTask(Settings settings, RankBody body) {
        this.settings = settings;
        this.body = body;
    }

    @Override
    public Iterator<Tuple2<Integer, InternalRow>> apply(Iterator<InternalRow> rows) {
        // On Spark 3.5, BarrierTaskContext.get() starts a timer thread that keeps a local-mode JVM from ever exiting.
        ProcessGroup group = open((BarrierTaskContext) TaskContext.get());
        java.util.Iterator<UnsafeRow> output;
        try {
            output = body.run(group, ScalaBridge.toJava(rows));
        } catch (Throwable error) {
            throw fail(group, error);
        }
        return ScalaBridge.toScala(new GuardedOutput(group, output));
    }

    private ProcessGroup open(BarrierTaskContext task) {
        try {
            Optional<ProcessGroup> begunEarlier = TaskGroups.of(task);
            if (begunEarlier.isPresent()) {
                return begunEarlier.get();
            }
            // Before the group opens, so that every rank has its share when the first one reads its rows.
            MemoryShare.holdUntilEndOf(task);
            boolean staysOnHost = body.leavesDeviceToWorker()
                    && !TaskDevice.forWorker(task, settings).device().equals(Device.CPU);
            return TaskGroups.open(
                    task, staysOnHost ? settings.with(Map.of(Settings.BACKEND.key(), Settings.CPU)) : settings);
        } catch (Throwable error) {
            throw Failures.blame(task, error);
        }
    }

    private static RuntimeException fail(ProcessGroup group, Throwable error) {
        group.abort(Failures.describe(error));
        return Failures.blame(TaskContext.get(), error);
    }

    private record GuardedOutput(ProcessGroup group, java.util.Iterator<UnsafeRow> rows)
            implements java.util.Iterator<Tuple2<Integer, InternalRow>> {
        @Override
        public boolean hasNext() {
            try {
                return rows.hasNext();
            } catch (Throwable error) {
                throw fail(group, error);
            }
        }

        @Override
        public Tuple2<Integer, InternalRow> next() {
            try {
                return Shuffles.entry(group.rank(), rows.next());
            } catch (Throwable error) {
                throw fail(group, error);
            }
        }
    }
}
