package io.lockstep;

import static io.lockstep.testing.Fixtures.alone;
import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.floats;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class FakeGroupTest {
    private final ProcessGroup group = ProcessGroup.fake(5, 6);

    /** Twenty steps of sharded training on 10 GiB of parameters. */
    static final class LargeJob {
        private LargeJob() {}

        public static void main(String[] args) {
            long count = 10L << 28;
            try (ProcessGroup group = ProcessGroup.fake(17, 4096)) {
                for (int step = 0; step < 20; step++) {
                    try (Tensor gradient = floats(group, count).fill(1);
                            Tensor shard = group.functional()
                                    .reduceScatter(gradient, ReduceOp.AVG)
                                    .await()) {
                        group.allGather(gradient, shard);
                    }
                }
                group.summary()
                        .forEach((kind, totals) ->
                                System.out.println(kind + " " + totals.calls() + " " + totals.bytes()));
            }
        }
    }

    @Test
    void oneRankOf4096LoopsOverTenGibibytesInASmallHeap() throws Exception {
        Process job = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx64m",
                        "-Dlockstep.tmpdir=/nonexistent/so/the/engine/cannot/load",
                        "-cp",
                        System.getProperty("java.class.path"),
                        LargeJob.class.getName())
                .redirectErrorStream(true)
                .start();
        assertThat(job.inputReader(UTF_8).lines())
                .containsExactly("allGather 20 214748364800", "reduceScatter 20 214748364800");
        assertThat(job.waitFor()).isZero();
    }

    @Test
    void workIsCompleteAtOnceOrAtTheEndOfItsGroup() {
        Tensor tensor = floats(group, 6);
        assertThat(group.backend()).isEqualTo("fake");
        assertThat(group.async().recv(tensor, 0).isCompleted()).isTrue();
        group.groupStart();
        Work work = group.async().allReduce(tensor, ReduceOp.SUM);
        assertThat(work.isCompleted()).isFalse();
        assertThatIllegalStateException().isThrownBy(work::await);
        group.groupEnd();
        assertThat(work.future()).isCompleted();
    }

    @Test
    void makesTheSameChecks() {
        Tensor tensor = floats(group, 12);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> group.send(tensor, 6))
                .withMessageContaining("peer 6");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> group.allGather(tensor, tensor.slice(0, 2)))
                .withMessageContaining("overlap");
        group.allGather(tensor, tensor.slice(10, 2));
        group.abort("enough");
        assertThat(failureOf(group::barrier)).hasMessageContaining("rank 5 failed: enough");
        group.close();
        assertThatIllegalStateException().isThrownBy(tensor::toFloatArray).withMessageContaining("closed");
    }

    @Test
    void tensorsReadAsZerosAndOtherValuesStay() {
        assertThat(floats(group, 2).fill(3).toFloatArray()).containsExactly(0, 0);
        assertThat(group.allReduce(2.5, ReduceOp.SUM)).isEqualTo(2.5);
        assertThat(group.objects().allGather("me")).hasSize(6).containsOnly("me");
        assertThat(group.objects().<String>broadcast("me", 0)).isEqualTo("me");
        assertThat(group.objects().gather("me", 0)).isEmpty();
        assertThat(group.objects().<String>scatter(List.of(), 0)).isNull();
        assertThat(group.objects().<String>recv(0)).isNull();
    }

    @Test
    void splitsExactlyByAFunctionOfTheRank() {
        assertThat(group.split(rank -> rank / 3)).returns(2, ProcessGroup::rank).returns(3, ProcessGroup::size);
        assertThat(group.split(rank -> rank % 3)).returns(1, ProcessGroup::rank).returns(2, ProcessGroup::size);
        assertThat(group.split(1, 0)).returns(5, ProcessGroup::rank).returns(6, ProcessGroup::size);
    }

    @Test
    void aRealGroupRefusesAFakeTensor() {
        try (ProcessGroup real = alone()) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> real.allReduce(floats(group, 1), ReduceOp.SUM))
                    .withMessageContaining("has no memory");
        }
    }
}
