package io.lockstep.vendors.real;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.lockstep.Backends;
import io.lockstep.ProcessGroup;
import io.lockstep.testing.ChildJvm;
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
