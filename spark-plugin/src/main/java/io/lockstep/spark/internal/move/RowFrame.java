package io.lockstep.spark.internal.move;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;

/** One row as bytes: its length and then Spark's own binary form, which holds any type. */
final class RowFrame {
    private final ToUnsafe toUnsafe;
    private byte[] bytes = new byte[0];
    private int length;

    RowFrame(StructType schema) {
        this.toUnsafe = new ToUnsafe(schema);
    }

    /** Takes the schema's fields, which come first in the row, in place of the row before. */
    void set(InternalRow next) {
        UnsafeRow row = toUnsafe.apply(next);
        length = Integer.BYTES + row.getSizeInBytes();
        if (bytes.length < length) {
            bytes = new byte[length];
        }
        Platform.putInt(bytes, Platform.BYTE_ARRAY_OFFSET, row.getSizeInBytes());
        row.writeToMemory(bytes, (long) Platform.BYTE_ARRAY_OFFSET + Integer.BYTES);
    }

    byte[] bytes() {
        return bytes;
    }

    int length() {
        return length;
    }
}
