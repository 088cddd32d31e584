package io.lockstep.spark.internal.verbs;

import io.lockstep.RankFunction;
import io.lockstep.spark.RowsFunction;
import io.lockstep.spark.internal.compat.ScalaBridge;
import io.lockstep.spark.internal.compat.SparkBridge;
import io.lockstep.spark.internal.settings.Settings;
import io.lockstep.spark.internal.stage.BarrierStage;
import io.lockstep.spark.internal.stage.Iterators;
import io.lockstep.spark.internal.stage.RankBody;
import io.lockstep.spark.internal.stage.RankInput;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalInt;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Brings one value from each rank to the driver. It passes the fence as a row, or Spark would not retry the stage. */
@SuppressWarnings("serial") // Serializable lambdas call private methods, which guard nothing.
public final class Run {
    private static final StructType VALUE = new StructType().add("value", DataTypes.BinaryType, false);

    private Run() {}

    public static <T extends @Nullable Object> List<T> withRows(Source source, RowsFunction<T> function) {
        RankInput input = source.allColumns();
        var decoder = source.inSession(() -> SparkBridge.rowDeserializer(input.schema()));
        RankBody body = (group, rows) -> encode(function.apply(group, Iterators.map(rows, decoder::apply)));
        return collect(input, source.settings(), body);
    }

    public static <T extends @Nullable Object> List<T> withoutRows(
            SparkSession session, int ranks, RankFunction<T> function) {
        SparkContext spark = session.sparkContext();
        RankInput nothing = new RankInput(
                spark,
                () -> spark.emptyRDD(ScalaBridge.tag(InternalRow.class)),
                new StructType(),
                OptionalInt.of(ranks),
                null);
        return collect(nothing, Settings.of(session), (group, rows) -> encode(function.apply(group)));
    }

    private static Iterator<UnsafeRow> encode(@Nullable Object value) {
        ByteBuffer bytes = SparkEnv.get().serializer().newInstance().serialize(value, ScalaBridge.tag(Object.class));
        return OneRow.of(VALUE, new Object[] {JavaUtils.bufferToArray(bytes)});
    }

    private static <T extends @Nullable Object> List<T> collect(RankInput input, Settings settings, RankBody body) {
        List<byte[]> encoded = BarrierStage.plan(input, settings, body, VALUE.length())
                .toJavaRDD()
                .map(row -> row.getBinary(0))
                .collect();
        SerializerInstance serializer = input.spark().env().serializer().newInstance();
        return encoded.stream()
                .map(bytes -> serializer.<T>deserialize(ByteBuffer.wrap(bytes), ScalaBridge.tag(Object.class)))
                .toList();
    }
}
