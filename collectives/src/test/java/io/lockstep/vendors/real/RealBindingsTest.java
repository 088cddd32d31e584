package io.lockstep.vendors.real;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.NativeLibrary;
import io.lockstep.testing.ChildJvm;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RealBindingsTest {
    @TempDir
    private Path work;

    @Test
    void ncclAgreesWithItsHeaderAndLibrary() throws Exception {
        agreesWithHeader(
                "nccl",
                Installed.NCCL.file("include"),
                Installed.CUDA.file("include"),
                Installed.CUDA.file("include/cccl"));
        resolvesIn("nccl", Installed.NCCL.file("lib/libnccl.so.2"));
    }

    @Test
    void cudaAgreesWithItsHeaderAndLibrary() throws Exception {
        agreesWithHeader("cuda", Installed.CUDA.file("include"));
        resolvesIn("cuda", Installed.CUDA.file("lib/stubs/libcuda.so"));
    }

    @Test
    void hipAgreesWithItsHeaderAndLibrary() throws Exception {
        agreesWithHeader("hip", Installed.HIP.file("include"));
        resolvesIn("hip", Installed.HIP.file("lib/x86_64-linux-gnu/libamdhip64.so"));
    }

    /** In this release hiprtc is part of the runtime. */
    @Test
    void hiprtcAgreesWithItsHeaderAndLibrary() throws Exception {
        agreesWithHeader("hiprtc", Installed.HIP.file("include"));
        resolvesIn("hiprtc", Installed.HIP.file("lib/x86_64-linux-gnu/libamdhip64.so"));
    }

    private void agreesWithHeader(String name, Path... includeFolders) throws Exception {
        HeaderCheck.Result result = HeaderCheck.run(Header.BY_NAME.get(name), List.of(includeFolders), work);

        assertThat(result.names()).isPositive();
        assertThat(result.findings()).isEmpty();
        assertThat(result.absent()).isEmpty();
    }

    private static void resolvesIn(String name, Path library) throws Exception {
        ChildJvm.of(List.of(), Symbols.class, name, library.toString()).succeed();
    }

    /** Takes a header's name and a library, and fails at the first function that the library lacks. */
    static final class Symbols {
        private Symbols() {}

        public static void main(String[] arguments) {
            NativeLibrary library = NativeLibrary.getInstance(arguments[1]);
            List<Method> functions =
                    Subjects.functionsOf(Header.BY_NAME.get(arguments[0]).binding());
            assertThat(functions).isNotEmpty();
            functions.forEach(function -> library.getFunction(function.getName()));
        }
    }
}
