package io.lockstep.examples.train;

import io.lockstep.DType;
import io.lockstep.Device;
import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import io.lockstep.Tensor;
import io.lockstep.Work;
import java.util.ArrayList;
import java.util.List;
import org.bytedeco.pytorch.FunctionPostHook;
import org.bytedeco.pytorch.Node;
import org.bytedeco.pytorch.TensorVector;
import org.bytedeco.pytorch.global.torch;

/**
 * Sums gradients over the ranks while the backward pass goes on, in PyTorch's own memory. As soon as PyTorch has
 * written a parameter's gradient, a hook starts its allReduce.
 *
 * <p>Every rank must run the same graph, so that the hooks fire in one order. The gradients must stay where they are:
 * clear them with {@code zero_grad(false)}.
 */
public final class GradientReducer implements AutoCloseable {
    // PyTorch queues its work here, unless it is told of another stream.
    private static final long DEFAULT_STREAM = 0;

    private final ProcessGroup group;
    private final boolean onDevice;
    private final List<Hook> hooks = new ArrayList<>();
    // On a device PyTorch calls the hooks on a thread of its own, while backward() waits for it.
    private final List<Work> started = new ArrayList<>();

    /** Takes contiguous float32 parameters that are on {@code device}, and gives them gradients of zero. */
    public GradientReducer(ProcessGroup group, Device device, TensorVector parameters) {
        this.group = group;
        this.onDevice = !device.equals(Device.CPU);
        for (var parameter : parameters.get()) {
            parameter.mutable_grad().put(torch.zeros_like(parameter));
            long address = parameter.grad().data_ptr().address();
            Tensor gradient = Tensor.wrap(device, address, DType.FLOAT32, parameter.numel());
            // The node that writes the gradient. A hook on the parameter itself would fire before it has.
            Node accumulator =
                    parameter.view_as(parameter).grad_fn().next_edge(0).function();
            hooks.add(new Hook(accumulator, gradient));
        }
    }

    /** Runs the backward pass. Whatever PyTorch does next sees the sums. */
    public void backward(org.bytedeco.pytorch.Tensor loss) {
        started.clear();
        loss.backward();
        // On a device the stream waits for the sums, and this thread goes on. On the host this is await().
        started.forEach(work -> work.blockStream(DEFAULT_STREAM));
    }

    /** Removes the hooks, and returns once PyTorch may free the gradients. */
    @Override
    public void close() {
        hooks.forEach(Hook::remove);
        // A failure is left for the group's next call to throw.
        started.forEach(work -> work.future().exceptionally(failure -> null).join());
    }

    /** PyTorch holds neither the node nor this object strongly, so {@link #hooks} does. */
    private final class Hook extends FunctionPostHook {
        private final Node accumulator;
        private final Tensor gradient;
        private final long key;

        Hook(Node accumulator, Tensor gradient) {
            this.accumulator = accumulator;
            this.gradient = gradient;
            this.key = accumulator.add_post_hook(this);
        }

        @Override
        public TensorVector apply(TensorVector outputs, TensorVector inputs) {
            if (onDevice) {
                gradient.waitForStream(DEFAULT_STREAM);
            }
            started.add(group.async().allReduce(gradient, ReduceOp.SUM));
            return outputs;
        }

        void remove() {
            accumulator.del_post_hook(key);
            gradient.close();
        }
    }
}
