package io.lockstep.examples.standardize;

import io.lockstep.examples.input.Blobs;
import io.lockstep.examples.input.Frame;
import io.lockstep.examples.input.MixedInput;
import io.lockstep.examples.support.Cluster;
import io.lockstep.examples.support.Launcher;
import io.lockstep.examples.support.Numbers;
import io.lockstep.examples.support.Output;
import io.lockstep.examples.support.Terminal;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** The command line of the standardising example. {@link Scaler} is the part to copy. */
@Command(
        name = "examples/run standardize",
        description = "Scales each column of numbers to a mean of 0 and a deviation of 1. The others stay as they are.",
        sortOptions = false)
public final class Standardize implements Runnable {
    @Mixin
    private MixedInput input = new MixedInput();

    @Mixin
    private Output output = new Output();

    @Mixin
    private final Cluster cluster = new Cluster();

    public static void main(String[] args) {
        Launcher.runAndExit(new Standardize(), args);
    }

    @Override
    public void run() {
        try (cluster) {
            output.check();
            Frame frame = input.read(cluster, () -> Blobs.generate(20_000, 10));
            Terminal.say("Standardising: columns " + frame.numeric().size() + ", ranks " + cluster.ranks());
            Dataset<Row> standardized = Scaler.standardize(frame.rows(), cluster.ranks());
            print(frame, Scaler.summarize(standardized, cluster.ranks()));
            output.save(frame.restore(standardized, "scaled"));
        }
    }

    private static void print(Frame frame, Row summary) {
        List<String> lines = IntStream.range(0, frame.names().size())
                .mapToObj(position -> frame.names().get(position) + ": "
                        + describe(summary, frame.numeric().indexOf(position)))
                .toList();
        lines.forEach(System.out::println);
    }

    private static String describe(Row summary, int feature) {
        if (feature < 0) {
            return "left as it is";
        }
        long count = element(summary, "count", feature).longValue();
        String counts = "count " + count + ", missing " + element(summary, "missing", feature);
        if (count == 0) {
            return counts;
        }
        double deviation = Math.sqrt(element(summary, "variance", feature).doubleValue());
        return counts + ", sum "
                + Numbers.plain(element(summary, "sum", feature).doubleValue())
                + ", mean " + Numbers.plain(element(summary, "mean", feature).doubleValue())
                + ", deviation " + Numbers.plain(deviation) + (deviation == 0 ? ", constant" : "");
    }

    private static Number element(Row summary, String array, int feature) {
        return summary.<Number>getList(summary.fieldIndex(array)).get(feature);
    }
}
