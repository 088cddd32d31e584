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
import java.util.Iterator;
import java.util.List;
import java.util.OptionalInt;
import org.apache.spark.SparkContext;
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
        return collect(input, source.settings(), body, Results.loaderFor(function));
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
        return collect(
                nothing,
                Settings.of(session),
                (group, rows) -> encode(function.apply(group)),
                Results.loaderFor(function));
    }

    private static Iterator<UnsafeRow> encode(@Nullable Object value) {
        return OneRow.of(VALUE, new Object[] {Results.encode(value)});
    }

    @SuppressWarnings({"unchecked", "NullAway"}) // The bytes hold what the function returned, which is a T.
    private static <T extends @Nullable Object> List<T> collect(
            RankInput input, Settings settings, RankBody body, ClassLoader loader) {
        List<byte[]> encoded = BarrierStage.plan(input, settings, body, VALUE.length())
                .toJavaRDD()
                .map(row -> row.getBinary(0))
                .collect();
        return encoded.stream()
                .map(bytes -> (T) Results.decode(input.spark().env(), bytes, loader))
                .toList();
    }
}
