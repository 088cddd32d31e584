package io.lockstep.spark.internal.move;

import java.util.Iterator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;

/** Rows as bytes: for each, its length and then Spark's own binary form, which holds any type. */
public final class RowWriter extends ByteSource {
    private final Iterator<InternalRow> rows;
    private final UnsafeProjection toUnsafe;
    private byte[] frame = new byte[0];

    public RowWriter(Iterator<InternalRow> rows, StructType schema) {
        this.rows = rows;
        this.toUnsafe = UnsafeProjection.create(schema);
    }

    @Override
    boolean advance() {
        if (!rows.hasNext()) {
            return false;
        }
        InternalRow next = rows.next();
        UnsafeRow row = next instanceof UnsafeRow unsafe ? unsafe : toUnsafe.apply(next);
        int length = Integer.BYTES + row.getSizeInBytes();
        if (frame.length < length) {
            frame = new byte[length];
        }
        Platform.putInt(frame, Platform.BYTE_ARRAY_OFFSET, row.getSizeInBytes());
        row.writeToMemory(frame, (long) Platform.BYTE_ARRAY_OFFSET + Integer.BYTES);
        serve(frame, length);
        return true;
    }
}
