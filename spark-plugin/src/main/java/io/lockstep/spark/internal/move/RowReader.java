package io.lockstep.spark.internal.move;

import java.util.Iterator;
import java.util.NoSuchElementException;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/** Reads back what a {@link RowWriter} wrote. Each row overwrites the one before. */
public final class RowReader implements Iterator<UnsafeRow> {
    private final ByteSource bytes;
    private final UnsafeRow row;
    private final byte[] header = new byte[Integer.BYTES];
    private byte[] body = new byte[0];
    private boolean headerRead;

    public RowReader(ByteSource bytes, int width) {
        this.bytes = bytes;
        this.row = new UnsafeRow(width);
    }

    @Override
    public boolean hasNext() {
        headerRead = headerRead || bytes.read(header, header.length) == header.length;
        return headerRead;
    }

    @Override
    public UnsafeRow next() {
        if (!hasNext()) {
            throw new NoSuchElementException("The source has sent all its rows");
        }
        headerRead = false;
        int length = Platform.getInt(header, Platform.BYTE_ARRAY_OFFSET);
        if (body.length < length) {
            body = new byte[length];
        }
        if (bytes.read(body, length) < length) {
            throw new IllegalStateException("The source's bytes ended inside a row of " + length + " bytes");
        }
        row.pointTo(body, length);
        return row;
    }
}
