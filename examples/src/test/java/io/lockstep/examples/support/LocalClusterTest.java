package io.lockstep.examples.support;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LocalClusterTest {
    @Test
    void givesEachRankAnExecutorWhileMemoryLasts() {
        assertThat(LocalCluster.of(4, 8192)).isEqualTo(new LocalCluster(4, 1, 768));
    }

    @ParameterizedTest
    @ValueSource(longs = {2048, 8192, 24_000})
    void fitsAnyNumberOfRanksInHalfOfTheMemory(long memoryMib) {
        for (int ranks = 1; ranks <= 200; ranks++) {
            LocalCluster cluster = LocalCluster.of(ranks, memoryMib);
            assertThat(cluster.executors() * cluster.ranksEach()).isGreaterThanOrEqualTo(ranks);
            assertThat(cluster.executors() * cluster.heapMib()).isLessThan(memoryMib / 2);
            assertThat(cluster.heapMib()).isGreaterThanOrEqualTo(512);
        }
    }
}
