package io.lockstep.spark.internal.move;

import io.lockstep.spark.internal.compat.SparkBridge;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowWriter;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter.PrefixComputer;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.collection.unsafe.sort.PrefixComparators;
import org.apache.spark.util.collection.unsafe.sort.RecordComparator;
import scala.collection.Iterator;

/**
 * Holds several sources' streams of bytes, and gives them back one source after another. The chunks are rows of Spark's
 * sorter, which counts them as the task's memory, spills them, and frees them when the task ends at the latest.
 */
final class HeldBytes {
    private static final int CHUNK_SIZE = 64 << 10;
    private static final StructType CHUNK =
            new StructType().add("key", DataTypes.LongType).add("bytes", DataTypes.BinaryType);

    // A key is the source, over this many bits that count the chunks.
    private static final int SEQUENCE_BITS = 40;

    private final UnsafeExternalRowSorter sorter;
    private final SpillOnDemand onDemand;
    private final UnsafeRowWriter writer = new UnsafeRowWriter(CHUNK.length());
    private final byte[] chunk = new byte[CHUNK_SIZE];
    private int chunkSource;
    private int filled;
    private long sequence;

    HeldBytes() {
        TaskContext task = TaskContext.get();
        long pageSize = task.taskMemoryManager().pageSizeBytes();
        try {
            sorter = UnsafeExternalRowSorter.createWithRecordComparator(
                    CHUNK, NoTies::new, PrefixComparators.LONG, new Key(), pageSize, true);
        } catch (IOException e) {
            throw cannotSpill(e);
        }
        onDemand = new SpillOnDemand(task, SparkBridge.memoryOf(sorter));
        onDemand.start(task);
    }

    void append(int source, byte[] bytes, int offset, int length) {
        for (int done = 0; done < length; ) {
            if (source != chunkSource || filled == chunk.length) {
                flush();
                chunkSource = source;
            }
            int count = Math.min(length - done, chunk.length - filled);
            System.arraycopy(bytes, offset + done, chunk, filled, count);
            filled += count;
            done += count;
        }
    }

    /** Ends the appending. The result can be read once. */
    ByteSource bySource() {
        flush();
        onDemand.stop();
        Iterator<InternalRow> chunks;
        try {
            chunks = sorter.sort();
        } catch (IOException e) {
            throw cannotSpill(e);
        }
        return new ByteSource() {
            @Override
            boolean advance() {
                if (!chunks.hasNext()) {
                    return false;
                }
                byte[] bytes = chunks.next().getBinary(1);
                serve(bytes, bytes.length);
                return true;
            }
        };
    }

    private void flush() {
        if (filled == 0) {
            return;
        }
        writer.reset();
        writer.write(0, ((long) chunkSource << SEQUENCE_BITS) | sequence++);
        writer.write(1, chunk, 0, filled);
        filled = 0;
        try {
            sorter.insertRow(writer.getRow());
        } catch (IOException e) {
            throw cannotSpill(e);
        }
    }

    private static UncheckedIOException cannotSpill(IOException cause) {
        return new UncheckedIOException("Cannot spill rows (" + cause + "): check the room in spark.local.dir", cause);
    }

    private static final class Key extends PrefixComputer {
        private final Prefix prefix = new Prefix();

        @Override
        public Prefix computePrefix(InternalRow row) {
            prefix.value = row.getLong(0);
            return prefix;
        }
    }

    /** Spark asks this only about equal keys, and there are none. */
    private static final class NoTies extends RecordComparator {
        @Override
        public int compare(Object left, long leftAt, int leftLength, Object right, long rightAt, int rightLength) {
            return 0;
        }
    }
}
