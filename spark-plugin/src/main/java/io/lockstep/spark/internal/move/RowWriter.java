package io.lockstep.spark.internal.move;

import java.util.Iterator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/** Rows as bytes, one {@link RowFrame} after another. */
public final class RowWriter extends ByteSource {
    private final Iterator<InternalRow> rows;
    private final RowFrame frame;

    public RowWriter(Iterator<InternalRow> rows, StructType schema) {
        this.rows = rows;
        this.frame = new RowFrame(schema);
    }

    @Override
    boolean advance() {
        if (!rows.hasNext()) {
            return false;
        }
        frame.set(rows.next());
        serve(frame.bytes(), frame.length());
        return true;
    }
}
