package io.lockstep.examples.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lockstep.examples.support.UsageException;
import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.zip.GZIPInputStream;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;

/** Turns a file's bytes into text, through gzip and in the encoding of a byte-order mark if it has them. */
final class CsvText {
    private static final byte[] GZIP = {0x1f, (byte) 0x8b};
    private static final byte[] ZIP = {'P', 'K', 3, 4};
    private static final byte[] OLD_EXCEL = {(byte) 0xd0, (byte) 0xcf, 0x11, (byte) 0xe0};

    private CsvText() {}

    static BufferedReader decode(InputStream file) throws IOException {
        InputStream bytes = new BufferedInputStream(file);
        if (startsWith(bytes, ZIP) || startsWith(bytes, OLD_EXCEL)) {
            throw new UsageException("this is a workbook or a zip archive: save the table as CSV or Parquet");
        }
        BOMInputStream marked = BOMInputStream.builder()
                .setInputStream(startsWith(bytes, GZIP) ? new GZIPInputStream(bytes) : bytes)
                .setByteOrderMarks(ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
                .get();
        // Numbers are ASCII, so an 8-bit encoding that is taken for UTF-8 can garble only names and excluded text.
        Charset charset = marked.hasBOM() ? Charset.forName(marked.getBOMCharsetName()) : UTF_8;
        return new BufferedReader(new InputStreamReader(marked, charset));
    }

    private static boolean startsWith(InputStream bytes, byte[] magic) throws IOException {
        bytes.mark(magic.length);
        byte[] start = bytes.readNBytes(magic.length);
        bytes.reset();
        return Arrays.equals(start, magic);
    }
}
