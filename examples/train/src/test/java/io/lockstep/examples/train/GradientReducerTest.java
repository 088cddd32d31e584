package io.lockstep.examples.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lockstep.CallRecord;
import io.lockstep.CollectiveException;
import io.lockstep.Device;
import io.lockstep.ProcessGroup;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.bytedeco.pytorch.FunctionPreHook;
import org.bytedeco.pytorch.Scalar;
import org.bytedeco.pytorch.Tensor;
import org.bytedeco.pytorch.TensorVector;
import org.junit.jupiter.api.Test;

/** The loss is (rank + 1) * first * sum(second), so the backward pass reaches the second parameter first. */
class GradientReducerTest {
    @Test
    void sumsInPyTorchsMemoryStepAfterStep() {
        ProcessGroup.spawn(3, group -> {
            Tensor first = parameter(2);
            Tensor second = parameter(3, 4);
            try (GradientReducer reducer = new GradientReducer(group, Device.CPU, new TensorVector(first, second))) {
                long address = second.grad().data_ptr().address();
                for (int step = 0; step < 3; step++) {
                    System.gc();
                    first.grad().zero_();
                    second.grad().zero_();
                    reducer.backward(
                            first.mul(new Scalar(group.rank() + 1)).mul(second).sum());

                    assertThat(values(first.grad())).containsExactly((1 + 2 + 3) * (3 + 4));
                    assertThat(values(second.grad())).containsExactly((1 + 2 + 3) * 2, (1 + 2 + 3) * 2);
                    assertThat(second.grad().data_ptr().address()).isEqualTo(address);
                }
            }
            first.mul(second).sum().backward();
            assertThat(group.history())
                    .as("the calls, with none once it is closed")
                    .hasSize(6);
            return 0;
        });
    }

    @Test
    void goesOnWithTheBackwardPassWhileAGradientIsBeingReduced() {
        CountDownLatch firstLayerReached = new CountDownLatch(1);
        List<List<CallRecord>> seen = ProcessGroup.spawn(2, group -> {
            Tensor first = parameter(2);
            Tensor second = parameter(3, 4);
            List<CallRecord> atFirstLayer = new ArrayList<>();
            FunctionPreHook probe = new FunctionPreHook() {
                @Override
                public TensorVector apply(TensorVector gradients) {
                    atFirstLayer.addAll(group.history());
                    firstLayerReached.countDown();
                    return gradients;
                }
            };
            try (GradientReducer reducer = new GradientReducer(group, Device.CPU, new TensorVector(first, second))) {
                Tensor hidden = first.mul(new Scalar(group.rank() + 1));
                hidden.grad_fn().add_pre_hook(probe);
                // Until rank 1 starts, none of rank 0's calls can complete.
                if (group.rank() == 1) {
                    assertThat(firstLayerReached.await(1, TimeUnit.MINUTES)).isTrue();
                }
                reducer.backward(hidden.mul(second).sum());
            } finally {
                Reference.reachabilityFence(probe);
            }
            return atFirstLayer;
        });

        assertThat(seen.get(0))
                .singleElement()
                .returns(2L * Float.BYTES, CallRecord::bytes)
                .returns(CallRecord.State.PENDING, CallRecord::state);
    }

    @Test
    void throwsTheFailureOfAnotherRank() {
        AtomicReference<Throwable> thrown = new AtomicReference<>();
        assertThatThrownBy(() -> ProcessGroup.spawn(2, group -> {
                    if (group.rank() == 1) {
                        throw new IllegalStateException("a bad row");
                    }
                    Tensor weight = parameter(2);
                    try (GradientReducer reducer = new GradientReducer(group, Device.CPU, new TensorVector(weight))) {
                        thrown.set(catchThrowable(() -> reducer.backward(weight.sum())));
                    }
                    return 0;
                }))
                .hasMessageContaining("a bad row");

        assertThat(thrown.get()).isInstanceOf(CollectiveException.class).hasMessageContaining("a bad row");
    }

    private static Tensor parameter(float... values) {
        Tensor parameter = Tensor.create(values);
        parameter.set_requires_grad(true);
        return parameter;
    }

    private static float[] values(Tensor tensor) {
        float[] values = new float[(int) tensor.numel()];
        tensor.data_ptr_float().get(values);
        return values;
    }
}
