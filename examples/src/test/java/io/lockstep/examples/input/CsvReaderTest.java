package io.lockstep.examples.input;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.lockstep.examples.support.UsageException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class CsvReaderTest {
    private static final String PLAIN = "id,x,y\né,1.5,-2\nb,1200,0.25\n";
    private static final double[][] ROWS = {{1.5, -2}, {1200, 0.25}};
    private static final List<String> ID = List.of("id");

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(
            strings = {
                PLAIN,
                "\ufeff\"id\",x,y\r\na,1.5,-2\r\nb,1200,0.25",
                "id,x,y\ra,1.5,-2\rb,1200,0.25\r",
                "id;x, cm;y, cm\na;1,5;-2\nb;1200;0,25\n",
                "id\tx\ty\n\t1.5\t-2\nb\t1200\t0.25\n",
                "id|x|y\na|1.5|-2\nb|1200|0.25\n",
                "sep=;\nid;x;y\na;1.5;-2\nb;1200;0.25\n",
                "\nid,x,y\n\na,1.5,-2\n   \nb,1200,0.25\n,,\n\n",
                " ID , x , y \na, \"1.5\" ,\u00a0\u22122\n\"b,\n\"\"c\"\"\", +1.2E3 ,\" .25\"\n",
                "id,x,y,\na,1.5,-2,\nb,1200,0.25\n",
                "id,x,y\na,1.5,-2,\nb,1200,0.25,\n",
                "id,x;z,y\n5\" nail,1.5,-2\nb;c,1200,0.25\n"
            })
    void readsWhatPeopleSave(String text) throws IOException {
        assertThat(read(file(text), ID, null, false)).containsExactly(ROWS);
    }

    @Test
    void readsOtherEncodingsAndGzip() throws IOException {
        Path file = folder.resolve("table");
        for (byte[] bytes : List.of(
                ("\ufeff" + PLAIN).getBytes(UTF_16LE),
                ("\ufeff" + PLAIN).getBytes(UTF_16BE),
                PLAIN.getBytes(ISO_8859_1))) {
            assertThat(read(Files.write(file, bytes), ID, null, false)).containsExactly(ROWS);
        }
        try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(file))) {
            out.write(PLAIN.getBytes(UTF_8));
        }
        assertThat(read(file, ID, null, false)).containsExactly(ROWS);
    }

    @Test
    void keepsAFirstRowThatIsData() throws IOException {
        assertThat(read(file("1.5,-2\n1200,0.25\n"), List.of(), null, false)).containsExactly(ROWS);
        assertThat(read(file("a,1.5,-2\nb,1200,0.25\n"), List.of("_c0"), false, false))
                .containsExactly(ROWS);
    }

    @Test
    void letsFlagsSettleWhatIsUnclear() throws IOException {
        assertThat(read(file(",0,1\n0,1.5,-2\n1,1200,0.25\n"), List.of("_c0"), true, false))
                .containsExactly(ROWS);
        assertThat(read(file("id;x\na;1,234\n"), ID, null, true)).containsExactly(new double[] {1.234});
    }

    static Stream<Arguments> faults() {
        return Stream.of(
                arguments("", "file is empty"),
                arguments("id,x\n\n", "no rows below the names on line 1"),
                arguments("name,x\na,1\n", "cannot exclude \"id\", as no column has that name"),
                arguments("id\na\n", "every column is excluded"),
                arguments("id,x\n\"a\nb\",1\n\nc,tall\n", "line 5, column \"x\": \"tall\" is not a number"),
                arguments("id,my x\na,1d\n", "--exclude 'my x'"),
                arguments("id,x\r\na,1\r\nb,\r\n", "line 3, column \"x\": \"\" is a missing value"),
                arguments("id,x\na,NA\n", "\"NA\" is a missing value"),
                arguments("id,x\na,NaN\n", "\"NaN\" is a missing value"),
                arguments("id,x\na,-inf\n", "\"-inf\" is not a finite number"),
                arguments("id,x\na,1e999\n", "\"1e999\" is not a finite number"),
                arguments("id,x\na,\"1,234.5\"\n", "has thousands separators"),
                arguments("id;x\na;1,234\n", "add --decimal-comma"),
                arguments("id;x\na;1.200\nb;0,5\n", "\"1.200\" has a point, but line 3"),
                arguments("id,x\na,1\nb,1,5\n", "line 3 has 3 fields, but line 1 has 2"),
                arguments("id,x\na,1\nb", "line 3 has 1 field, but line 1 has 2"),
                arguments("Report\n\nid,x\na,1\n", "delete any title"),
                arguments("Report\n\nid;x\na;1\n", "delete any title"),
                arguments("Report,\n,\nid,x\na,1\n", "if line 1 is a title, delete it"),
                arguments("x,id\n1,a\n2,\"b\n3,c\n", "line 3 has a quote that does not close"),
                arguments("id,x\na,1\nTotal,1\n", "line 3 is marked \"Total\""),
                arguments("id,x,y\na,1,2\nTotal,1,\n", "line 3 is marked \"Total\""),
                arguments(",id,x\n0,a,1\n", "--exclude _c0"),
                arguments("id,2023,2024\na,1,2\n", "add --header or --no-header"),
                arguments("5.1,3.5,setosa\n4.9,3,setosa\n", "add --header or --no-header"),
                arguments("PK\u0003\u0004", "workbook"),
                arguments("i\0d\0", "save it as CSV in UTF-8"));
    }

    @ParameterizedTest
    @MethodSource("faults")
    void namesTheFault(String text, String message) {
        assertThatThrownBy(() -> read(file(text), ID, null, false))
                .isInstanceOf(UsageException.class)
                .hasMessageContaining(message);
    }

    private static List<double[]> read(Path file, List<String> excluded, Boolean header, boolean decimalComma)
            throws IOException {
        try (InputStream bytes = Files.newInputStream(file)) {
            return CsvPoints.read(CsvReader.open(bytes, excluded, header), new CsvNumbers(decimalComma), null, false)
                    .features();
        }
    }

    private Path file(String text) throws IOException {
        return Files.writeString(folder.resolve("table.csv"), text);
    }
}
