package io.lockstep;

import static io.lockstep.testing.Fixtures.failureOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.List;
import org.junit.jupiter.api.Test;

class SubgroupTest {
    @Test
    void onlyMembersAskAndTheyKeepTheOrderGiven() {
        assertThat(ProcessGroup.spawn(4, group -> {
                    String seen = "";
                    if (group.rank() != 1) {
                        seen += group.subgroup(3, 0, 2).objects().allGather(group.rank());
                    }
                    if (group.rank() >= 2) {
                        seen += group.subgroup(2, 3).objects().allGather(group.rank());
                    }
                    // The parent's numbers still agree.
                    return seen + group.allReduce(1L, ReduceOp.SUM);
                }))
                .containsExactly("[3, 0, 2]4", "4", "[3, 0, 2][2, 3]4", "[3, 0, 2][2, 3]4");
    }

    @Test
    void aRankMayBeAlone() {
        assertThat(ProcessGroup.spawn(2, group -> group.subgroup(group.rank()).allReduce(5L, ReduceOp.SUM)))
                .containsExactly(5L, 5L);
    }

    @Test
    void membersWhoGiveDifferentRanksAreToldBoth() {
        assertThat(failureOf(() -> ProcessGroup.spawn(
                        2,
                        group -> group.subgroup(group.rank(), 1 - group.rank()).size())))
                .hasMessageContaining("rank 0 asks for the subgroup [0, 1], but rank 1 for [1, 0]");
    }

    @Test
    void aMemberThatThrowsReleasesThoseWhoWaitForIt() {
        CollectiveException failure = failureOf(() -> ProcessGroup.spawn(3, group -> {
            if (group.rank() == 2) {
                throw new IllegalStateException("bad row 17");
            }
            return group.subgroup(0, 1, 2).size();
        }));
        assertThat(failure).hasMessageContaining("bad row 17");
    }

    @Test
    void badRanksAreRefused() {
        try (ProcessGroup group = ProcessGroup.fake(1, 3)) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> group.subgroup(1, 3))
                    .withMessageContaining("[1, 3] for a subgroup: ranks run from 0 to 2");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> group.subgroup(1, 1))
                    .withMessageContaining("give each once");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> group.subgroup(0, 2))
                    .withMessageContaining("only its members ask for it, and this is rank 1");
            ProcessGroup pair = group.subgroup(2, 1);
            assertThat(List.of(pair.rank(), pair.size())).containsExactly(1, 2);
        }
    }
}
