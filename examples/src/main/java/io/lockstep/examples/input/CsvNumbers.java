package io.lockstep.examples.input;

import io.lockstep.examples.support.UsageException;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads one file's numbers, which may have a decimal point or a decimal comma, but not both. */
final class CsvNumbers {
    private static final Pattern MAYBE_THOUSANDS = Pattern.compile("[+-]?[1-9]\\d{0,2},\\d{3}");
    private static final Pattern GROUPED = Pattern.compile("[+-]?\\d{1,3}([.,' \u202f]\\d{3})+([.,]\\d+)?");
    private static final Pattern MISSING = Pattern.compile("(?i)|na|#?n/a|nan|null|none|\\?|-|\\\\N");
    private static final Pattern INFINITE = Pattern.compile("(?i)[+-]?inf(inity)?");

    private final boolean commaDeclared;
    private boolean commaCertain;
    private @Nullable String firstComma;
    private @Nullable String firstPoint;

    CsvNumbers(boolean decimalComma) {
        commaDeclared = decimalComma;
        commaCertain = decimalComma;
    }

    static boolean isNumber(String text) {
        return !Double.isNaN(valueOf(withPlainMinus(text)));
    }

    static boolean isMissing(String text) {
        return MISSING.matcher(text).matches();
    }

    /** Returns NaN for what is no number. Double.parseDouble alone would also take 1d, 5f and 0x1p3. */
    private static double valueOf(String text) {
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if ((c < '0' || c > '9') && ".,-+eE".indexOf(c) < 0) {
                return Double.NaN;
            }
        }
        try {
            return Double.parseDouble(text.replace(',', '.'));
        } catch (NumberFormatException e) {
            return Double.NaN;
        }
    }

    double parse(String text, long line, String column) {
        String number = withPlainMinus(text);
        double value = valueOf(number);
        if (!Double.isFinite(value)) {
            throw new UsageException(
                    cell(text, line, column) + " " + problem(number) + ", or " + Columns.excludeAdvice(column));
        }
        if (number.indexOf(',') >= 0) {
            commaCertain = commaCertain || !MAYBE_THOUSANDS.matcher(number).matches();
            firstComma = firstComma == null ? cell(text, line, column) : firstComma;
        } else if (firstPoint == null && number.indexOf('.') >= 0) {
            firstPoint = cell(text, line, column);
        }
        return value;
    }

    /** Checks, once all are read, that the numbers leave no doubt about their decimal mark. */
    void checkDecimalMark() {
        if (firstPoint != null && (firstComma != null || commaDeclared)) {
            String other = firstComma != null ? firstComma + " has a comma" : "--decimal-comma is set";
            throw new UsageException(firstPoint + " has a point, but " + other
                    + ": use one decimal mark throughout, and no thousands separators");
        }
        if (firstComma != null && !commaCertain) {
            throw new UsageException(firstComma + " could have a decimal or a thousands comma:"
                    + " add --decimal-comma, or remove the thousands separators");
        }
    }

    private static String problem(String text) {
        if (isMissing(text)) {
            return "is a missing value: fill it in, add --skip-missing";
        }
        if (INFINITE.matcher(text).matches() || isNumber(text)) {
            return "is not a finite number: correct it, delete the row";
        }
        if (GROUPED.matcher(text).matches()) {
            return "has thousands separators: remove them";
        }
        return "is not a number: write it like -1234.5, delete the row";
    }

    static String cell(String text, long line, String column) {
        return "line " + line + ", column " + Columns.quote(column) + ": " + Columns.quote(text);
    }

    private static String withPlainMinus(String text) {
        return text.replace('\u2212', '-');
    }
}
