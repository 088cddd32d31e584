package io.lockstep.examples.train;

import java.io.Serializable;
import java.util.List;
import java.util.Random;
import org.bytedeco.pytorch.Device;
import org.bytedeco.pytorch.Tensor;
import org.bytedeco.pytorch.TensorVector;
import org.bytedeco.pytorch.global.torch;
import org.bytedeco.pytorch.global.torch.ScalarType;

/** A perceptron with one hidden layer of tanh units. Its parameters are each layer's weights, and then its biases. */
public record Net(int inputs, int hidden, int classes) implements Serializable {
    private static final long SEED = 1;

    /** Returns the same values everywhere. PyTorch's own generator would be shared by the ranks of one executor. */
    List<float[]> initialValues() {
        Random random = new Random(SEED);
        return List.of(
                weights(hidden, inputs, random), new float[hidden],
                weights(classes, hidden, random), new float[classes]);
    }

    TensorVector newParameters(Device device) {
        long[][] shapes = {{hidden, inputs}, {hidden}, {classes, hidden}, {classes}};
        List<float[]> values = initialValues();
        TensorVector parameters = new TensorVector();
        for (int i = 0; i < shapes.length; i++) {
            Tensor parameter = Tensor.create(values.get(i), shapes[i]).to(device, ScalarType.Float);
            parameter.set_requires_grad(true);
            parameters.push_back(parameter);
        }
        return parameters;
    }

    /** Returns each row's logit for each class. */
    Tensor forward(TensorVector parameters, Tensor rows) {
        Tensor units = torch.tanh(
                torch.addmm(parameters.get(1), rows, parameters.get(0).t()));
        return torch.addmm(parameters.get(3), units, parameters.get(2).t());
    }

    private static float[] weights(int outputs, int inputs, Random random) {
        float[] weights = new float[Math.multiplyExact(outputs, inputs)];
        for (int i = 0; i < weights.length; i++) {
            weights[i] = (float) (random.nextGaussian() / Math.sqrt(inputs));
        }
        return weights;
    }
}
