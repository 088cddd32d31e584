package io.lockstep.spark.internal.reduce;

import io.lockstep.ReduceOp;
import java.io.Serializable;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.NumericType;
import org.jspecify.annotations.Nullable;

/** Spark's rules for one op on one type: whether it is allowed, its result type, its arithmetic and its overflow. */
record Aggregate(ReduceOp op, ElementType input, String column, boolean ansi) implements Serializable {
    private static final int SUM_EXTRA_DIGITS = 10;
    private static final int AVG_EXTRA_SCALE = 4;

    static boolean accepts(ReduceOp op, DataType type) {
        return switch (op) {
            case SUM, AVG, PRODUCT -> type instanceof NumericType;
            case MIN, MAX -> ElementType.of(type).isPresent();
            case BAND, BOR, BXOR -> type instanceof IntegralType || type instanceof BooleanType;
        };
    }

    static String accepted(ReduceOp op) {
        return switch (op) {
            case SUM, AVG, PRODUCT -> "numbers, arrays of them and ML vectors";
            case MIN, MAX -> "numbers, booleans, dates, timestamps, intervals, arrays of them and ML vectors";
            case BAND, BOR, BXOR -> "integers, booleans and arrays of them";
        };
    }

    DataType resultType() {
        DataType type = input.sparkType();
        return switch (op) {
            case SUM -> {
                if (type instanceof DecimalType decimal) {
                    yield bounded(decimal.precision() + SUM_EXTRA_DIGITS, decimal.scale());
                }
                yield type instanceof IntegralType ? DataTypes.LongType : DataTypes.DoubleType;
            }
            case AVG ->
                type instanceof DecimalType decimal
                        ? bounded(decimal.precision() + AVG_EXTRA_SCALE, decimal.scale() + AVG_EXTRA_SCALE)
                        : DataTypes.DoubleType;
            case PRODUCT -> DataTypes.DoubleType;
            case MIN, MAX, BAND, BOR, BXOR -> type;
        };
    }

    Accumulator start(int length) {
        if (op != ReduceOp.SUM && op != ReduceOp.AVG && op != ReduceOp.PRODUCT) {
            return input.isWide() ? new WideExtremum(input, op, length) : new KeyFold(input, op, length);
        }
        DataType result = resultType();
        if (result instanceof DecimalType decimal) {
            return new ExactSum(input, (total, count) -> toDecimal(total, count, decimal), length);
        }
        return result instanceof IntegralType
                ? new ExactSum(input, (total, count) -> toLong(total), length)
                : new DoubleFold(input, op, length);
    }

    private static DecimalType bounded(int precision, int scale) {
        return DataTypes.createDecimalType(
                Math.min(precision, DecimalType.MAX_PRECISION()), Math.min(scale, DecimalType.MAX_SCALE()));
    }

    private long toLong(BigInteger total) {
        if (ansi && total.bitLength() >= Long.SIZE) {
            throw overflow(total.toString(), "wrap around");
        }
        return total.longValue();
    }

    private @Nullable Decimal toDecimal(BigInteger total, long count, DecimalType result) {
        BigDecimal value = new BigDecimal(total, ((DecimalType) input.sparkType()).scale());
        if (op == ReduceOp.AVG) {
            value = value.divide(BigDecimal.valueOf(count), result.scale(), RoundingMode.HALF_UP);
        }
        if (value.precision() <= result.precision()) {
            return Decimal.apply(value, result.precision(), result.scale());
        }
        if (ansi) {
            throw overflow(value.toPlainString(), "be null");
        }
        return null;
    }

    private ArithmeticException overflow(String value, String withoutAnsi) {
        return new ArithmeticException("Arithmetic overflow: the " + op + " of column '" + column + "' is " + value
                + ", which does not fit " + resultType().simpleString() + ". Cast the column to double, or set"
                + " spark.sql.ansi.enabled=false to let the result " + withoutAnsi);
    }
}
