package io.lockstep.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.spark.internal.device.LibraryPath;
import io.lockstep.spark.testing.Devices;
import java.util.List;
import java.util.Optional;
import org.apache.spark.SparkConf;
import org.apache.spark.resource.ResourceID;
import org.apache.spark.resource.ResourceRequest;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class LockstepDiscoveryPluginTest {
    private final SparkConf conf = new SparkConf(false).set(Devices.LIBRARY_PATH, Devices.folder());

    @AfterEach
    void forgetTheDoubles() {
        LibraryPath.apply("");
    }

    @Test
    void leavesOtherResourcesAndScriptsToSpark() {
        assertThat(discover("fpga", Optional.empty())).isEmpty();
        assertThat(discover("gpu", Optional.of("/opt/find-gpus"))).isEmpty();
    }

    @Test
    void givesEachVendorsReasonForNoneAndNeedsANameAmongSeveral() {
        Devices.configure(Devices.folder(), "cuda.devices=0;rocm.devices=0;xpu.devices=0");
        assertThatThrownBy(() -> discover("gpu", Optional.empty()))
                .hasMessageContainingAll("spark.worker.resource.gpu.amount=1", "For nccl", "For rccl", "For xccl");

        Devices.configure(Devices.folder(), "rocm.devices=3");
        assertThat(discover("gpu", Optional.empty())).contains(List.of("0", "1", "2"));

        Devices.configure(Devices.folder(), "xpu.devices=2");
        assertThatThrownBy(() -> discover("gpu", Optional.empty())).hasMessageContaining("one of [rccl, xccl]");

        conf.set(Devices.BACKEND, "xccl");
        assertThat(discover("gpu", Optional.empty())).contains(List.of("0", "1"));
    }

    private Optional<List<String>> discover(String resource, Optional<String> script) {
        ResourceRequest request =
                new ResourceRequest(new ResourceID("spark.worker", resource), 1, script, Optional.empty());
        return new LockstepDiscoveryPlugin().discoverResource(request, conf).map(found -> List.of(found.addresses()));
    }
}
