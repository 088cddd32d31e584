package io.lockstep.spark.internal.compat;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.spark.Dependency;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.network.netty.NettyBlockTransferService;
import org.apache.spark.rdd.RDD;
import org.apache.spark.scheduler.TaskLocation;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.encoders.ExpressionEncoder;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter;
import org.apache.spark.sql.types.StructType;

/** The calls whose descriptors differ between Spark 3.5 and 4, and two private fields. */
@SuppressWarnings("unchecked")
public final class SparkBridge {
    private SparkBridge() {}

    public static Dataset<Row> dataFrame(SparkSession spark, RDD<InternalRow> rows, StructType schema) {
        return (Dataset<Row>) call(spark, "internalCreateDataFrame", rows, schema, false);
    }

    public static ExpressionEncoder.Deserializer<Row> rowDeserializer(StructType schema) {
        ExpressionEncoder<Row> encoder = ExpressionEncoder.apply(schema);
        Object attributes = call(encoder, "resolveAndBind$default$1");
        Object bound = call(encoder, "resolveAndBind", attributes, encoder.resolveAndBind$default$2());
        return ((ExpressionEncoder<Row>) bound).createDeserializer();
    }

    public static List<Dependency<?>> dependencies(RDD<?> rdd) {
        return ScalaBridge.toList((scala.collection.Iterable<Dependency<?>>) call(rdd, "dependencies"));
    }

    /** Returns where the scheduler would like a partition to run, in the form that an RDD reports. */
    public static List<String> preferredLocations(RDD<?> rdd, int partition) {
        SparkContext context = rdd.context();
        var locations = (scala.collection.Iterable<TaskLocation>) call(context, "getPreferredLocs", rdd, partition);
        return ScalaBridge.toList(locations).stream().map(Object::toString).toList();
    }

    /** Returns the address that this JVM's Spark services listen on. No setting holds it on every cluster manager. */
    public static String bindAddress(SparkEnv env) {
        try {
            Field field = NettyBlockTransferService.class.getDeclaredField("bindAddress");
            field.setAccessible(true);
            return (String) field.get(env.blockManager().blockTransferService());
        } catch (ReflectiveOperationException | IllegalArgumentException otherService) {
            return env.blockManager().blockManagerId().host();
        }
    }

    /** Returns the part of a sorter that holds its memory, and can be told to spill. */
    public static MemoryConsumer memoryOf(UnsafeExternalRowSorter sorter) {
        try {
            Field field = UnsafeExternalRowSorter.class.getDeclaredField("sorter");
            field.setAccessible(true);
            return (MemoryConsumer) field.get(sorter);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Cannot reach into Spark's row sorter: Lockstep needs Spark 3.5 or 4", e);
        }
    }

    static Object call(Object target, String name, Object... arguments) {
        Method method = find(target, name, arguments.length)
                .orElseThrow(() ->
                        new UnsupportedOperationException(target.getClass().getName() + " has no method " + name
                                + ": Lockstep needs a classic session, not Spark Connect, on Spark 3.5 or 4"));
        return invoke(method, target, arguments);
    }

    static Optional<Method> find(Object target, String name, int argumentCount) {
        return Arrays.stream(target.getClass().getMethods())
                .filter(method -> method.getName().equals(name) && method.getParameterCount() == argumentCount)
                .findFirst();
    }

    private static Object invoke(Method method, Object target, Object[] arguments) {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
            if (e.getCause() instanceof RuntimeException cause) {
                throw cause;
            }
            throw new IllegalStateException(method.getName() + " failed: " + e.getCause(), e);
        } catch (IllegalAccessException e) {
            throw new LinkageError("Cannot call " + method, e);
        }
    }
}
