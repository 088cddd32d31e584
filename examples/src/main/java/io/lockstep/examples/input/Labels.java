package io.lockstep.examples.input;

import java.text.Normalizer;
import java.util.regex.Pattern;

/** Labels are text, but 1 and 1.0 are one label, and so are the two ways to store an accent. */
public final class Labels {
    static final String MISSING = " is a missing label: fill it in, or add --skip-missing";

    private static final Pattern WHOLE = Pattern.compile("^(-?\\d+)[.,]0+$");

    private Labels() {}

    /** Returns a label as a {@link Table} spells it. */
    public static String plain(String text) {
        return WHOLE.matcher(Normalizer.normalize(text, Normalizer.Form.NFC)).replaceFirst("$1");
    }

    /** Words such as "none" are fair names for a class, so fewer count as missing than among numbers. */
    static boolean isMissing(String text) {
        return CsvNumbers.isMissing(text) && !text.equalsIgnoreCase("none") && !text.equals("-");
    }
}
