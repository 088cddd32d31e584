package io.lockstep.examples.knn;

import io.lockstep.DType;
import io.lockstep.Permutation;
import io.lockstep.ProcessGroup;
import io.lockstep.Tensor;
import io.lockstep.Work;
import io.lockstep.spark.Lockstep;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.DoubleStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

/**
 * Exact nearest neighbours. Each rank's block of rows goes once round a ring of the ranks, so every row meets every
 * other, and no rank holds the whole table. A rank searches one block while the next is on its way.
 */
public final class Ring {
    private static final Permutation NEXT = Permutation.shift(1);

    private Ring() {}

    /** Returns k rows for each point, which has an {@code array<double> features} and a long {@code row} of its own. */
    public static Dataset<Row> neighbours(Dataset<Row> points, int ranks, int k) {
        return Lockstep.on(points.select("row", "features"))
                .ranks(ranks)
                .mapPartitions(
                        (group, rows) -> search(group, rows, k),
                        StructType.fromDDL("row long, nth int, neighbour long, squared_distance double"));
    }

    private static Iterator<Row> search(ProcessGroup group, Iterator<Row> rows, int k) {
        // A block is flat: each row's number, and then its features.
        DoubleStream.Builder values = DoubleStream.builder();
        List<Nearest> searches = new ArrayList<>();
        rows.forEachRemaining(row -> {
            double[] features =
                    row.<Double>getList(1).stream().mapToDouble(x -> x).toArray();
            values.add((double) row.getLong(0));
            DoubleStream.of(features).forEach(values);
            searches.add(new Nearest(row.getLong(0), features, k));
        });
        double[] own = values.build().toArray();
        List<Integer> counts = group.objects().allGather(own.length);

        Tensor held = group.allocate(DType.FLOAT64, own.length).copyFrom(own);
        for (int hop = 1; hop < group.size(); hop++) {
            double[] block = held.toDoubleArray();
            Tensor coming = group.allocate(DType.FLOAT64, counts.get(Math.floorMod(group.rank() - hop, group.size())));
            Work passing = group.async().permute(coming, held, NEXT);
            searches.forEach(search -> search.visit(block));
            passing.await();
            held.close();
            held = coming;
        }
        double[] last = held.toDoubleArray();
        searches.forEach(search -> search.visit(last));
        return searches.stream().flatMap(Nearest::rows).iterator();
    }
}
