package io.lockstep.vendors;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.Device;
import io.lockstep.ProcessGroup;
import io.lockstep.internal.device.vendor.Vendor;
import io.lockstep.testing.Accelerators;
import io.lockstep.testing.Doubles;
import io.lockstep.testing.OverDoubles;
import io.lockstep.testing.Placement;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What is refused before a vendor's set-up begins. */
@ExtendWith(OverDoubles.class)
class DevicePlacementTest {
    @ParameterizedTest
    @EnumSource
    void twoRanksOnOneDevice(Accelerators vendor) {
        List<Integer> devices = List.of(3, 0, 3);
        assertThatThrownBy(() -> Placement.SHARED_MEMORY.run(
                        3,
                        (rank, builder) -> builder.backend(vendor.backend()).device(vendor.device(devices.get(rank))),
                        ProcessGroup::rank))
                .hasMessageContainingAll("ranks 0 and 2 both have " + vendor.device(3), "on host-0", "its own");
        assertThat(Doubles.calls(vendor.initFunction())).isZero();
    }

    @ParameterizedTest
    @CsvSource({"rocm:1, rccl", "cpu, cpu"})
    void ranksOnDifferentBackEnds(String device, String backend) {
        assertThatThrownBy(() -> Placement.A_HOST_EACH.run(
                        2,
                        (rank, builder) -> builder.device(Device.parse(rank == 0 ? "cuda:0" : device)),
                        ProcessGroup::rank))
                .hasMessageContainingAll(
                        "rank 0 has back end nccl for cuda:0 on host-0",
                        "rank 1 has " + backend + " for " + device + " on host-1",
                        "one vendor");
        assertThat(Doubles.calls("ncclGetUniqueId")).isZero();
    }

    @Test
    void moreRanksThanDevices() {
        assertThatThrownBy(() -> Accelerators.NCCL.spawn(9, ProcessGroup::rank))
                .hasMessageContainingAll("rank 8", "There is no cuda:8", "sees 8 devices");
        assertThat(Doubles.calls("ncclGetUniqueId")).isZero();
    }

    @Test
    void xcclRanksOfWhichOnlySomeShareAJvm() {
        assertThat(Vendor.XCCL.library().whyNotThreaded(false).orElseThrow()).contains("all ranks in one JVM");
        assertThat(Vendor.XCCL.library().whyNotThreaded(true)).isEmpty();
    }

    @Test
    void anAscendCardForInference() {
        Doubles.set("soc", "Ascend310P3");
        assertThatThrownBy(() -> Accelerators.HCCL.spawn(2, ProcessGroup::rank))
                .hasMessageContainingAll("Ascend310P3", "training cards");
        assertThat(Doubles.calls("HcclGetRootInfo")).isZero();
    }
}
