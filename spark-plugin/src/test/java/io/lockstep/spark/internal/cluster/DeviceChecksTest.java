package io.lockstep.spark.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;

class DeviceChecksTest {
    private final SparkConf conf = new SparkConf(false).set("spark.executor.resource.gpu.amount", "2");

    @Test
    void warnsOfAShareOfADeviceAndOfNone() {
        assertThat(DeviceChecks.doubts(conf, Map.of("gpu", 0.25), "auto"))
                .singleElement()
                .asString()
                .contains("spark.task.resource.gpu.amount=0.25", "two ranks one device");
        assertThat(DeviceChecks.doubts(conf, Map.of(), "auto"))
                .singleElement()
                .asString()
                .contains("Set spark.task.resource.gpu.amount=1");
    }

    @Test
    void isContentWithWholeDevicesOrWithTheCpu() {
        assertThat(DeviceChecks.doubts(conf, Map.of("gpu", 2.0), "auto")).isEmpty();
        assertThat(DeviceChecks.doubts(conf, Map.of("gpu", 0.25), "cpu")).isEmpty();
    }
}
