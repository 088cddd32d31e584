package io.lockstep.spark.internal.move;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/** Keeps a rank's own rows for later, in order, and spills those that do not fit in the task's memory. */
public final class HeldRows {
    private final HeldBytes held = new HeldBytes();
    private final RowFrame frame;

    public HeldRows(StructType schema) {
        this.frame = new RowFrame(schema);
    }

    /** Keeps the schema's fields, which come first in the row. */
    public void add(InternalRow row) {
        frame.set(row);
        held.append(0, frame.bytes(), 0, frame.length());
    }

    /** Ends the adding, and returns the rows as a {@link RowWriter} would. */
    public ByteSource bytes() {
        return held.bySource();
    }
}
