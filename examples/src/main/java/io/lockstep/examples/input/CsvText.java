package io.lockstep.examples.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lockstep.examples.support.Terminal;
import io.lockstep.examples.support.UsageException;
import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.Writer;
import java.nio.charset.CharacterCodingException;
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
        // Only the last byte may show that a file is not UTF-8, and a pipe cannot be read twice.
        byte[] content = marked.readAllBytes();
        Charset charset = marked.hasBOM() ? Charset.forName(marked.getBOMCharsetName()) : UTF_8;
        if (!isValid(content, charset)) {
            if (marked.hasBOM()) {
                throw new UsageException(
                        "this is marked as " + charset + ", but has bytes that are not: save it again in UTF-8");
            }
            Terminal.say("The file is not UTF-8, so it is read as Windows-1252. If it is not that, save it in UTF-8");
            charset = Charset.forName("windows-1252");
        }
        return new BufferedReader(new InputStreamReader(new ByteArrayInputStream(content), charset));
    }

    private static boolean isValid(byte[] content, Charset charset) throws IOException {
        // Given a decoder, a reader reports bad bytes. Given a charset, it would turn them all into one character.
        try (Reader text = new InputStreamReader(new ByteArrayInputStream(content), charset.newDecoder())) {
            text.transferTo(Writer.nullWriter());
            return true;
        } catch (CharacterCodingException e) {
            return false;
        }
    }

    private static boolean startsWith(InputStream bytes, byte[] magic) throws IOException {
        bytes.mark(magic.length);
        byte[] start = bytes.readNBytes(magic.length);
        bytes.reset();
        return Arrays.equals(start, magic);
    }
}
