package io.lockstep.spark.internal.verbs;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Column names, by Spark's rules. */
final class Columns {
    private Columns() {}

    /** Spark does the resolving, and so reports a missing or ambiguous name itself, with its suggestions. */
    static StructField resolve(Dataset<Row> frame, String name) {
        StructField[] fields = frame.select(frame.col(name)).schema().fields();
        if (fields.length != 1) {
            throw new IllegalArgumentException(
                    "'" + name + "' stands for " + fields.length + " columns: name each column by itself");
        }
        return fields[0];
    }

    static StructField rank(@Nullable String name) {
        return DataTypes.createStructField(name == null ? "rank" : name, DataTypes.IntegerType, false);
    }

    /** Adds a field, unless Spark could not tell its name from another's. */
    static StructType append(SparkSession spark, StructType schema, StructField field) {
        boolean caseSensitive = spark.sessionState().conf().caseSensitiveAnalysis();
        for (String name : schema.fieldNames()) {
            if (caseSensitive ? name.equals(field.name()) : name.equalsIgnoreCase(field.name())) {
                throw new IllegalArgumentException("The result would have two columns named '" + field.name()
                        + "': rename one with rankColumn(name), Reduction.as(name) or withColumnRenamed");
            }
        }
        return schema.add(field);
    }
}
