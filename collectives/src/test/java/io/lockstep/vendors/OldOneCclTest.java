package io.lockstep.vendors;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.ProcessGroup;
import io.lockstep.testing.Accelerators;
import io.lockstep.testing.ChildJvm;
import io.lockstep.testing.Doubles;
import java.util.List;
import org.junit.jupiter.api.Test;

class OldOneCclTest {
    static final class Child {
        private Child() {}

        public static void main(String[] arguments) {
            assertThatThrownBy(() -> Accelerators.XCCL.spawn(2, ProcessGroup::rank))
                    .hasMessageContainingAll(
                            "ranks 0 and 1 share a JVM", "xpu:0 and xpu:1", "oneCCL 2021.17.0", "multi-threaded");
            assertThat(Doubles.calls("onecclGetUniqueId")).isZero();
            try (ProcessGroup first = aloneOn(0)) {
                assertThatThrownBy(() -> aloneOn(1))
                        .hasMessageContainingAll("a rank on xpu:0 already", "multi-threaded");
                assertThat(first.split(0, 0).size()).isOne();
            }
            try (ProcessGroup second = aloneOn(1)) {
                System.out.println("then on " + second.device() + ", with violations " + Doubles.violations());
            }
        }

        private static ProcessGroup aloneOn(int device) {
            return ProcessGroup.builder()
                    .rank(0)
                    .size(1)
                    .device(Accelerators.XCCL.device(device))
                    .open();
        }
    }

    @Test
    void refusesASecondRankInAJvm() throws Exception {
        assertThat(ChildJvm.of(List.of(Doubles.folder()), Child.class)
                        .with(Doubles.VARIABLE, "oneccl.version=20211700")
                        .succeed())
                .contains("then on xpu:1, with violations []");
    }
}
