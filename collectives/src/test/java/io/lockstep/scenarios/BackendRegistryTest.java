package io.lockstep.scenarios;

import static io.lockstep.testing.Fixtures.floats;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.lockstep.Backends;
import io.lockstep.Device;
import io.lockstep.DeviceType;
import io.lockstep.ProcessGroup;
import io.lockstep.testing.MadeUpDeviceProvider;
import io.lockstep.testing.TransferOnlyProvider;
import io.lockstep.testing.UnavailableProvider;
import java.util.List;
import org.junit.jupiter.api.Test;

class BackendRegistryTest {
    @Test
    void listsCpuFirstAndThenWhatTheServiceLoaderFinds() {
        assertThat(Backends.names())
                .startsWith("cpu")
                .contains(TransferOnlyProvider.NAME, UnavailableProvider.NAME, MadeUpDeviceProvider.NAME)
                .doesNotHaveDuplicates();
        assertThat(List.of("cpu", TransferOnlyProvider.NAME, MadeUpDeviceProvider.NAME))
                .allMatch(Backends::isAvailable);
    }

    @Test
    void givesTheReasonWhenABackEndCannotRun() {
        assertThat(Backends.isAvailable(UnavailableProvider.NAME)).isFalse();
        assertThat(Backends.whyUnavailable(UnavailableProvider.NAME)).hasValue(UnavailableProvider.REASON);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> lone().backend(UnavailableProvider.NAME).open())
                .withMessageContainingAll(UnavailableProvider.NAME, UnavailableProvider.REASON);
    }

    @Test
    void answersAnUnknownNameWithTheKnownOnes() {
        assertThat(Backends.whyUnavailable("pigeon").orElseThrow())
                .contains("'pigeon'", "cpu", TransferOnlyProvider.NAME);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> lone().backend("pigeon").open())
                .withMessageContainingAll("'pigeon'", TransferOnlyProvider.NAME);
    }

    @Test
    void aDeviceGetsABackEndThatCanRunAndTheHostKeepsCpu() {
        assertThat(Backends.defaultFor(DeviceType.CPU)).isEqualTo("cpu");
        assertThat(Backends.defaultFor(MadeUpDeviceProvider.TYPE)).isEqualTo(MadeUpDeviceProvider.NAME);
        Device device = Device.of(MadeUpDeviceProvider.TYPE, 3);
        try (ProcessGroup group = lone().device(device).open()) {
            assertThat(group.backend()).isEqualTo(MadeUpDeviceProvider.NAME);
            assertThat(floats(group, 1).device()).isEqualTo(device);
        }
    }

    @Test
    void refusesABackEndOnAnotherTypeOfDeviceAndAnotherBackEndsOption() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> lone().backend(MadeUpDeviceProvider.NAME)
                        .device(Device.CPU)
                        .open())
                .withMessageContaining("runs on npu, not on cpu");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> lone().option("fault", "throw").open())
                .withMessageContaining("Unknown option 'fault'");
    }

    private static ProcessGroup.Builder lone() {
        return ProcessGroup.builder().rank(0).size(1);
    }
}
