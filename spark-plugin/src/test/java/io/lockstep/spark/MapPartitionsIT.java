package io.lockstep.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lockstep.ReduceOp;
import io.lockstep.spark.testing.Frames;
import io.lockstep.spark.testing.Sessions;
import java.time.LocalDate;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;

class MapPartitionsIT {
    private final SparkSession spark = Sessions.local();
    private final RankedDataset ranks = Lockstep.on(spark.range(0, 4, 1, 2));

    @Test
    void keepsTheGroupOpenForALazyIteratorEvenUnderALimit() {
        Dataset<Long> sums = ranks.mapPartitions(
                (group, rows) -> Stream.of(1L, 2L, 3L)
                        .map(value -> group.allReduce((long) value, ReduceOp.SUM))
                        .iterator(),
                Encoders.LONG());

        assertThat(sums.first()).isEqualTo(2);
        assertThat(Frames.partitions(sums)).containsExactly(List.of(2L, 4L, 6L), List.of(2L, 4L, 6L));
    }

    @Test
    void addsTheRankColumnToRowsOnly() {
        RankedDataset named = ranks.rankColumn("from");

        Dataset<Row> result = named.mapPartitions((group, rows) -> rows, StructType.fromDDL("id long"));

        assertThat(result.columns()).containsExactly("id", "from");
        assertThat(Frames.texts(result)).containsExactly("0 0", "1 0", "2 1", "3 1");
        assertThatThrownBy(
                        () -> named.mapPartitions((group, rows) -> List.of("").iterator(), Encoders.STRING()))
                .hasMessageContaining("Cannot add the rank column 'from'");
    }

    @Test
    void decodesRowsByTheSettingsOfTheirOwnSession() {
        spark.conf().set("spark.sql.datetime.java8API.enabled", "true");
        Dataset<Row> dates = spark.range(0, 1, 1, 1).selectExpr("date'2020-02-29' as day");

        assertThat(Lockstep.on(dates).run((group, rows) -> rows.next().get(0)))
                .containsExactly(LocalDate.of(2020, 2, 29));
    }

    @Test
    void refusesRowsThatDoNotFitTheSchema() {
        Dataset<Row> wide = ranks.mapPartitions(
                (group, rows) -> List.of(RowFactory.create(1L, 2L)).iterator(), StructType.fromDDL("id long"));

        assertThatThrownBy(wide::collectAsList).hasMessageContaining("a row of 2 fields, but its schema has 1");
    }

    @Test
    void refusesAStream() {
        Dataset<Row> stream = spark.readStream().format("rate").load();

        assertThatThrownBy(() -> Lockstep.on(stream))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("foreachBatch");
    }
}
