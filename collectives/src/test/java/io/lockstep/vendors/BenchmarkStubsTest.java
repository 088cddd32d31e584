package io.lockstep.vendors;

import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.internal.device.vendor.abi.CudaApi;
import io.lockstep.internal.device.vendor.abi.NcclApi;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** No build makes the stubs of {@code benchmarks/run devices}, and a library that lacks a function is refused. */
class BenchmarkStubsTest {
    @Test
    void theStubsDefineEveryFunctionThatIsBound() throws IOException {
        assertThat(source("stub_cuda.c")).contains(functionsOf(CudaApi.class));
        assertThat(source("stub_nccl.c")).contains(functionsOf(NcclApi.class));
    }

    private static String source(String file) throws IOException {
        return Files.readString(Path.of("../benchmarks/src/main/c", file));
    }

    private static List<String> functionsOf(Class<?> api) {
        return Stream.of(api.getDeclaredMethods())
                .map(method -> " " + method.getName() + "(")
                .toList();
    }
}
