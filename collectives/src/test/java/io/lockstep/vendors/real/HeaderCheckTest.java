package io.lockstep.vendors.real;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.jna.Library;
import com.sun.jna.Structure;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HeaderCheckTest {
    private static final String HEADER = """
            #include <stddef.h>
            #define HANDLE ((void*) 2)
            #define OTHER_HANDLE ((void*) 1)
            #define redirected redirected_v2
            enum Kind { FIRST, SECOND };
            struct Token { char bytes[128]; };
            struct Item { int kind; void* buffer; int peer; int tag; };
            int mangled();
            extern "C" {
            int right(Kind kind, size_t count, void** out, const Item* items, char* text, unsigned char value = 0);
            int redirected_v2(size_t bytes);
            int longer(int first, int second);
            int wide(size_t count);
            int narrow(int count);
            int floating(double value);
            int fillsWide(size_t* count);
            int fillsToken(Token* token);
            int byValue(Token token);
            int byPointer(Token* token);
            const char* text();
            }
            """;

    public interface Wrong extends Library {
        int FIRST = 0;
        int SECOND = 2;

        @Structure.FieldOrder("bytes")
        final class Token extends Structure implements Structure.ByValue {
            public byte[] bytes = new byte[64];
        }

        @Structure.FieldOrder({"kind", "buffer", "tag", "peer"})
        final class Item extends Structure {
            public int kind;
            public long buffer;
            public int tag;
            public int peer;
        }

        interface Later extends Library {
            int newer();
        }

        int right(int kind, long count, long[] out, Item[] items, byte[] text, byte value);

        int missing(int argument);

        int mangled();

        int redirected(long bytes);

        int longer(int first);

        int wide(int count);

        int narrow(long count);

        int floating(long value);

        int fillsWide(int[] count);

        int fillsToken(byte[] token);

        int byValue(byte[] token);

        int byPointer(Token token);

        int text();
    }

    public interface Handles extends Library {
        long HANDLE = 2;
        long OTHER_HANDLE = 2;
    }

    @TempDir
    private Path work;

    @Test
    void namesEveryMistakeInABindingAndNothingElse() throws Exception {
        HeaderCheck.Result result = HeaderCheck.run(Header.of(Wrong.class, HEADER, 64), List.of(), work);

        assertThat(result.findings())
                .containsExactlyInAnyOrder(
                        "SECOND: its value is not 2",
                        "Token: its size is not 64 bytes",
                        "Token: field bytes is not 64 bytes",
                        "Item: field tag is not at offset 16",
                        "Item: field peer is not at offset 20",
                        "missing: the header does not declare it, or does so more than once",
                        "mangled: it has no C linkage",
                        "redirected: a macro redirects the name to another symbol",
                        "longer: its number of arguments is not 1",
                        "wide: argument 1 is not a 32-bit integer or enum",
                        "narrow: argument 1 is not a 64-bit integer or pointer",
                        "floating: argument 1 is not a 64-bit integer or pointer",
                        "fillsWide: argument 1 is not a pointer to a 32-bit integer or enum",
                        "fillsToken: argument 1 is not a pointer to bytes or to a structure of 64 bytes",
                        "byValue: argument 1 is not a pointer to bytes or to a structure of 64 bytes",
                        "byPointer: argument 1 is not Token by value",
                        "text: the result is not a 32-bit integer or enum");
        assertThat(result.absent()).containsExactly("newer");
    }

    @Test
    void comparesConstantsThatArePointers() throws Exception {
        assertThat(HeaderCheck.run(Header.of(Handles.class, HEADER, 0), List.of(), work)
                        .findings())
                .containsExactly("OTHER_HANDLE: its value is not 2");
    }

    @Test
    void saysWhichHeaderItCannotFind() {
        Header header = Header.of(Handles.class, "#include <absent/vendor.h>", 0);

        assertThatThrownBy(() -> HeaderCheck.run(header, List.of(work), work))
                .hasMessageContainingAll("absent/vendor.h", work.toString(), "Add those that it needs");
    }

    @Test
    void theShimsBindingAgreesWithItsHeader() throws Exception {
        HeaderCheck.Result result =
                HeaderCheck.run(Header.BY_NAME.get("shim"), List.of(Path.of("../native/sycl")), work);

        assertThat(result.findings()).isEmpty();
    }
}
