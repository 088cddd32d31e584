package io.lockstep.vendors.real;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.Function;
import io.lockstep.DType;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.testing.ChildJvm;
import io.lockstep.testing.Command;
import io.lockstep.testing.Doubles;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Over the doubles. The tests of the real libraries make the same check. */
class SignalHandlersTest {
    @ParameterizedTest
    @ValueSource(strings = {"cpu", "nccl", "rccl", "xccl", "hccl"})
    void aBackEndLeavesTheHandlersAlone(String backend) throws Exception {
        ChildJvm.of(List.of(Doubles.folder()), Reducing.class, backend).succeed();
    }

    @Test
    void aReplacedHandlerIsNoticed() throws Exception {
        Command.Outcome outcome = ChildJvm.of(List.of(), Meddling.class).run();

        assertThat(outcome.status()).isOne();
        assertThat(outcome.output()).contains("The handler of signal " + Meddling.SIGPIPE);
    }

    static final class Reducing {
        private Reducing() {}

        public static void main(String[] arguments) throws Exception {
            Signals.assertUntouchedBy(() -> assertThat(
                            ProcessGroup.builder().backend(arguments[0]).spawn(2, Reducing::sumOfRanks))
                    .containsExactly(3, 3));
        }

        private static int sumOfRanks(ProcessGroup group) {
            try (Tensor tensor = group.allocate(DType.INT32, 1).fill(group.rank() + 1)) {
                group.allReduce(tensor, ReduceOp.SUM);
                return tensor.toIntArray()[0];
            }
        }
    }

    static final class Meddling {
        static final int SIGPIPE = 13;
        private static final long SIG_IGN = 1;

        private Meddling() {}

        public static void main(String[] arguments) throws Exception {
            Signals.assertUntouchedBy(
                    () -> Function.getFunction("c", "signal").invokeLong(new Object[] {SIGPIPE, SIG_IGN}));
        }
    }
}
