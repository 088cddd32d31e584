package io.lockstep;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PermutationTest {
    private static int[] targets(Permutation permutation, int size) {
        return IntStream.range(0, size)
                .map(rank -> permutation.targetOf(rank, size))
                .toArray();
    }

    @Test
    void aShiftWrapsEitherWay() {
        assertThat(targets(Permutation.shift(1), 3)).containsExactly(1, 2, 0);
        assertThat(targets(Permutation.shift(-4), 3)).containsExactly(2, 0, 1);
        assertThat(targets(Permutation.shift(Integer.MIN_VALUE).inverse(), 3)).containsExactly(2, 0, 1);
        assertThat(Permutation.shift(1).sourceOf(0, 3)).isEqualTo(2);
    }

    @Test
    void pairsAreSourceAndTarget() {
        Permutation chain = Permutation.of(new int[] {1, 2}, new int[] {0, 1});
        assertThat(targets(chain, 3)).containsExactly(1, 2, Permutation.NOBODY);
        assertThat(targets(chain.inverse(), 3)).containsExactly(Permutation.NOBODY, 0, 1);
        assertThat(chain)
                .hasToString("[(0, 1), (1, 2)]")
                .isEqualTo(chain.inverse().inverse());
    }

    @Test
    void refusesPairsThatAreNoPermutation() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Permutation.of(new int[] {0, 1}, new int[] {0, 2}))
                .withMessageContaining("Repeated source 0");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Permutation.of(new int[] {0, 2}, new int[] {1, 2}))
                .withMessageContaining("Repeated target 2");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Permutation.of(new int[] {0, 1, 2}))
                .withMessageContaining("[0, 1, 2]");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Permutation.of(new int[] {1, 3}).targetOf(0, 3))
                .withMessageContaining("(1, 3) for 3 ranks");
    }
}
