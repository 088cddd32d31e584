package io.lockstep.spark.testing;

import com.sun.jna.NativeLibrary;
import java.nio.file.Path;
import java.util.Map;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.resource.ResourceProfileBuilder;
import org.apache.spark.resource.TaskResourceRequests;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Devices for Spark's tests: the doubles of the vendors' libraries, which {@code native/test/vendors} describes. */
public final class Devices {
    public static final String LIBRARY_PATH = "spark.lockstep.library-path";
    public static final String BACKEND = "spark.lockstep.backend";

    private static final Map<String, Integer> LOCAL_SYMBOLS = Map.of("open-flags", 2);

    private Devices() {}

    /** Only the driver can tell, since executors work in another folder. */
    public static String folder() {
        return Path.of("../native/target/cmake/doubles")
                .toAbsolutePath()
                .normalize()
                .toString();
    }

    /** Gives this process's doubles a setting or a fault. */
    public static boolean configure(String folder, String entries) {
        String problem =
                control(folder).getFunction("lockstep_doubles_configure").invokeString(new Object[] {entries}, false);
        if (problem != null) {
            throw new IllegalArgumentException(problem);
        }
        return true;
    }

    /** Lets go what a fault holds in this process. */
    public static void release() {
        control(folder()).getFunction("lockstep_doubles_release").invokeVoid(new Object[0]);
    }

    /** Also forgets the faults that are still to come. */
    public static void reset() {
        control(folder()).getFunction("lockstep_doubles_reset").invokeVoid(new Object[0]);
    }

    /** Makes this process's exit wait for ever, as a vendor's handler may for a stuck device. */
    public static void blockExit() {
        NativeLibrary libc = NativeLibrary.getInstance("c");
        libc.getFunction("__cxa_atexit").invokeInt(new Object[] {libc.getFunction("pause"), null, null});
    }

    /** Returns the same rows, in a stage whose tasks each hold one of each of these resources. */
    public static Dataset<Row> holding(Dataset<Row> rows, String... resources) {
        return holding(rows, 1, resources);
    }

    public static Dataset<Row> holding(Dataset<Row> rows, int cpus, String... resources) {
        TaskResourceRequests requests = new TaskResourceRequests().cpus(cpus);
        for (String resource : resources) {
            requests.resource(resource, 1);
        }
        ResourceProfile profile = new ResourceProfileBuilder().require(requests).build();
        SparkSession spark = rows.sparkSession();
        return spark.createDataFrame(rows.toJavaRDD().map(row -> row).withResources(profile), rows.schema());
    }

    private static NativeLibrary control(String folder) {
        return NativeLibrary.getInstance(folder + "/liblockstep_doubles.so", LOCAL_SYMBOLS);
    }
}
