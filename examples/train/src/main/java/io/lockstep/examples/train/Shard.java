package io.lockstep.examples.train;

import io.lockstep.ProcessGroup;
import io.lockstep.ReduceOp;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.Row;
import org.bytedeco.pytorch.Device;
import org.bytedeco.pytorch.Tensor;
import org.bytedeco.pytorch.global.torch.ScalarType;

/** A rank's rows as PyTorch's tensors, with each column scaled so that over all ranks it runs from -1 to 1. */
record Shard(Tensor features, Tensor classes) {
    static Shard load(ProcessGroup group, Iterator<Row> rows, int width, Device device) {
        List<double[]> points = new ArrayList<>();
        List<Integer> classes = new ArrayList<>();
        rows.forEachRemaining(row -> {
            points.add(row.<Double>getList(0).stream().mapToDouble(x -> x).toArray());
            classes.add(row.getInt(1));
        });
        return new Shard(
                Tensor.create(scale(group, points, width), points.size(), width).to(device, ScalarType.Float),
                Tensor.create(classes.stream().mapToLong(x -> x).toArray()).to(device, ScalarType.Long));
    }

    private static float[] scale(ProcessGroup group, List<double[]> points, int width) {
        double[] least = new double[width];
        double[] most = new double[width];
        Arrays.fill(least, Double.POSITIVE_INFINITY);
        Arrays.fill(most, Double.NEGATIVE_INFINITY);
        for (double[] point : points) {
            Arrays.setAll(least, column -> Math.min(least[column], point[column]));
            Arrays.setAll(most, column -> Math.max(most[column], point[column]));
        }
        group.allReduce(least, ReduceOp.MIN);
        group.allReduce(most, ReduceOp.MAX);

        float[] scaled = new float[Math.multiplyExact(points.size(), width)];
        for (int column = 0; column < width; column++) {
            // Halved first, so that no finite values overflow. A constant column stays 0.
            double middle = most[column] / 2 + least[column] / 2;
            double radius = most[column] / 2 - least[column] / 2;
            for (int row = 0; radius > 0 && row < points.size(); row++) {
                scaled[row * width + column] = (float) ((points.get(row)[column] - middle) / radius);
            }
        }
        return scaled;
    }
}
