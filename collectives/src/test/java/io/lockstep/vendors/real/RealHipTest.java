package io.lockstep.vendors.real;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.StringArray;
import io.lockstep.Backends;
import io.lockstep.ProcessGroup;
import io.lockstep.internal.device.vendor.abi.HiprtcApi;
import io.lockstep.testing.ChildJvm;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class RealHipTest {
    @Test
    void saysThatThereIsNoDevice() throws Exception {
        Path hip = Installed.HIP.file("lib/x86_64-linux-gnu");
        assumeFalse(Files.exists(Path.of("/dev/kfd")), "This machine has AMD's driver");

        ChildJvm.of(List.of(hip), NoDevice.class, hip.toString()).succeed();
    }

    @Test
    void hiprtcCompilesTheKernels() throws Exception {
        ChildJvm.of(
                        List.of(),
                        Compile.class,
                        Installed.HIP
                                .file("lib/x86_64-linux-gnu/libamdhip64.so")
                                .toString())
                .succeed();
    }

    /** With no device to ask, the architecture has to be named. */
    static final class Compile {
        private Compile() {}

        public static void main(String[] arguments) throws IOException {
            HiprtcApi hiprtc = Native.load(arguments[0], HiprtcApi.class);
            String source =
                    Files.readString(Path.of("src/main/resources/io/lockstep/internal/device/vendor/kernels.hip"));
            long[] program = new long[1];
            long[] bytes = new long[1];
            try (StringArray options = new StringArray(new String[] {"--gpu-architecture=gfx90a"})) {
                assertThat(hiprtc.hiprtcCreateProgram(program, source, "kernels.hip", 0, 0, 0))
                        .isZero();
                assertThat(hiprtc.hiprtcCompileProgram(program[0], 1, Pointer.nativeValue(options)))
                        .isZero();
            }
            assertThat(hiprtc.hiprtcGetCodeSize(program[0], bytes)).isZero();
            try (Memory code = new Memory(bytes[0])) {
                assertThat(hiprtc.hiprtcGetCode(program[0], Pointer.nativeValue(code)))
                        .isZero();
                assertThat(new String(code.getByteArray(0, (int) bytes[0]), StandardCharsets.ISO_8859_1))
                        .contains("widen_bool", "narrow_bool", "widen_int16", "narrow_int16", "divide_int16");
            }
        }
    }

    static final class NoDevice {
        private NoDevice() {}

        public static void main(String[] arguments) throws Exception {
            String[] reason = {"HIP ", arguments[0] + "/libamdhip64.so", "sees no device"};
            Signals.assertUntouchedBy(() -> {
                assertThat(Backends.whyUnavailable("rccl"))
                        .hasValueSatisfying(why -> assertThat(why).contains(reason));
                assertThatThrownBy(() -> ProcessGroup.builder().backend("rccl").spawn(1, ProcessGroup::rank))
                        .hasMessageContainingAll(reason);
            });
        }
    }
}
