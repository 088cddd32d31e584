package io.lockstep.vendors;

import static io.lockstep.testing.Fixtures.failureOf;
import static io.lockstep.testing.Fixtures.floats;
import static io.lockstep.testing.Fixtures.longs;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lockstep.CallKind;
import io.lockstep.CallRecord;
import io.lockstep.DType;
import io.lockstep.Device;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.Work;
import io.lockstep.testing.Accelerators;
import io.lockstep.testing.Doubles;
import io.lockstep.testing.Doubles.Fault;
import io.lockstep.testing.Doubles.Live;
import io.lockstep.testing.OverDoubles;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A double's send blocks its stream until the receive runs, at every size. */
@ExtendWith(OverDoubles.class)
class DeviceMessagesTest {
    @ParameterizedTest
    @EnumSource
    void aBlockingSendGoesFromDeviceToDevice(Accelerators vendor) {
        vendor.spawn(3, group -> {
            Tensor tensor = longs(group, 10 + group.rank());
            if (group.rank() == 0) {
                group.send(tensor, 2);
            } else if (group.rank() == 2) {
                group.recv(tensor, 0);
            }
            assertThat(tensor.toLongArray()).containsExactly(group.rank() == 1 ? 11 : 10);
            return assertThat(carriersOfMessages(group)).allMatch(vendor.backend()::equals);
        });
        assertThat(Doubles.calls(vendor.sendFunction(), 0)).isOne();
    }

    @ParameterizedTest
    @EnumSource
    void everyRankMaySendToAllBeforeItReceivesAndNothingIsStaged(Accelerators vendor) {
        int tags = 5;
        vendor.spawn(4, group -> {
            List<Work> started = new ArrayList<>();
            Tensor received = group.allocate(DType.INT64, 4L * tags);
            List<Integer> peers = IntStream.range(0, 4)
                    .filter(peer -> peer != group.rank())
                    .boxed()
                    .toList();
            for (int tag = 0; tag < tags; tag++) {
                for (int peer : peers) {
                    started.add(group.async().send(longs(group, 100L * group.rank() + 10L * peer + tag), peer, tag));
                }
            }
            for (int tag = tags - 1; tag >= 0; tag--) {
                for (int peer : peers) {
                    started.add(group.async().recv(received.slice((long) peer * tags + tag, 1), peer, tag));
                }
            }
            started.forEach(Work::await);
            assertThat(received.toIntArray())
                    .containsExactly(IntStream.range(0, 4 * tags)
                            .map(i -> i / tags == group.rank() ? 0 : 100 * (i / tags) + 10 * group.rank() + i % tags)
                            .toArray());
            return assertThat(carriersOfMessages(group)).containsOnly(vendor.backend());
        });
    }

    @ParameterizedTest
    @EnumSource(names = {"NCCL", "HCCL"})
    void aMessageGoesThroughTheHostWhileACollectiveHasTheDevice(Accelerators vendor) {
        Doubles.inject(Fault.hangCollective().onDevice(1));
        vendor.spawn(2, group -> {
            Tensor message = longs(group, 10 + group.rank());
            Work collective = group.async().allReduce(floats(group, 9), ReduceOp.SUM);
            await().until(() -> Doubles.live(Live.HELD) > 0);
            if (group.rank() == 0) {
                group.send(message, 1);
            } else {
                group.recv(message, 0);
                assertThat(message.toLongArray()).containsExactly(10);
                Doubles.release();
            }
            collective.await();
            return assertThat(carriersOfMessages(group)).containsExactly("cpu");
        });
    }

    @Test
    void aPendingReceiveHoldsUpNoCollective() {
        Accelerators.XCCL.spawn(2, group -> {
            Tensor received = longs(group, 0);
            Work receive = group.async().recv(received, 1 - group.rank());
            Tensor sum = longs(group, 3);
            group.allReduce(sum, ReduceOp.SUM);
            group.send(sum, 1 - group.rank());
            receive.await();
            return assertThat(received.toLongArray()).containsExactly(6);
        });
    }

    @Test
    void sendsToItselfAndSendsNothing() {
        Accelerators.HCCL.spawn(2, group -> {
            Tensor copy = longs(group, 0, 0, 0);
            group.grouped(() -> {
                        group.async().send(longs(group, 1, 2, 3), group.rank());
                        group.async().recv(copy, group.rank());
                        group.async().send(longs(group), 1 - group.rank());
                        group.async().recv(longs(group), 1 - group.rank());
                    })
                    .await();
            return assertThat(copy.toLongArray()).containsExactly(1, 2, 3);
        });
    }

    @Test
    void mistakesAreFoundBeforeTheVendorSeesThem() {
        Accelerators vendor = Accelerators.XCCL;
        assertThat(vendor.spawn(2, group -> failureOf(() -> group.send(floats(group, 4), 1 - group.rank()))))
                .allSatisfy(failure -> assertThat(failure).hasMessageContainingAll("both block in a send", "permute"));
        assertThat(vendor.spawn(2, group -> failureOf(() -> pass(group, floats(group, 4 + group.rank())))))
                .allSatisfy(failure -> assertThat(failure).hasMessageContainingAll("4 FLOAT32", "5 FLOAT32"));
        assertThat(vendor.spawn(2, group -> {
                    Device place = group.rank() == 0 ? Device.CPU : group.device();
                    return failureOf(() -> pass(group, group.allocate(DType.FLOAT32, 4, place)));
                }))
                .allSatisfy(failure -> assertThat(failure).hasMessageContainingAll("the ranks disagree", "[xccl]"));
        assertThat(Doubles.calls(vendor.sendFunction())).isZero();
    }

    private static void pass(ProcessGroup group, Tensor tensor) {
        if (group.rank() == 0) {
            group.send(tensor, 1);
        } else {
            group.recv(tensor, 0);
        }
    }

    private static List<String> carriersOfMessages(ProcessGroup group) {
        return group.history().stream()
                .filter(call -> call.kind() == CallKind.SEND || call.kind() == CallKind.RECV)
                .map(CallRecord::backend)
                .toList();
    }
}
