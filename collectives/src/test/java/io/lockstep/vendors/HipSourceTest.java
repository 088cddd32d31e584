package io.lockstep.vendors;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.testing.Command;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** HIP's kernels are C++, so the host can run them thread after thread. */
class HipSourceTest {
    private static final String PROGRAM = """
            #include <cstdio>
            #include <type_traits>
            #define __global__
            struct { unsigned x; } threadIdx, blockIdx, blockDim{2}, gridDim{2};
            #include "kernels.hip"

            // Four threads take five elements, and must leave the sixth.
            template <class To, class From>
            void run(void kernel(To*, const From*, unsigned long long, int), const std::decay_t<From> (&from)[6]) {
              To to[6] = {9, 9, 9, 9, 9, 9};
              for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x)
                for (threadIdx.x = 0; threadIdx.x < blockDim.x; ++threadIdx.x) kernel(to, from, 5, 3);
              std::printf("%d %d %d %d %d %d\\n", to[0], to[1], to[2], to[3], to[4], to[5]);
            }

            int main() {
              run(widen_bool, {0, 1, 2, 128, 255, 0});
              run(narrow_bool, {0, 1, 2, 3, 257, 0});
              run(widen_int16, {0, -1, 32767, -32768, 5, 0});
              run(narrow_int16, {0, -1, 32768, 65537, -32769, 0});
              run(divide_int16, {0, -8, 8, -32768, 32767, 0});
            }
            """;

    @Test
    void theKernelsGiveTheRightValues(@TempDir Path folder) throws Exception {
        Path source = Files.writeString(folder.resolve("main.cc"), PROGRAM);
        String program = folder.resolve("main").toString();
        new Command(List.of(
                        "g++",
                        "-Isrc/main/resources/io/lockstep/internal/device/vendor",
                        source.toString(),
                        "-o",
                        program))
                .succeed();

        assertThat(new Command(List.of(program)).succeed().lines())
                .containsExactly(
                        "0 1 1 1 1 9",
                        "0 1 0 1 1 9",
                        "0 -1 32767 -32768 5 9",
                        "0 -1 -32768 1 32767 9",
                        "0 -2 2 -10922 10922 9");
    }
}
