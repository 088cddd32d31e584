package io.lockstep.examples.input;

import static java.util.stream.Collectors.joining;

import io.lockstep.examples.support.UsageException;
import java.text.Normalizer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Applies {@code --exclude} and {@code --label} to a file's column names, and words the errors about them. */
final class Columns {
    private static final int NAMES_SHOWN = 12;
    private static final int CHARACTERS_SHOWN = 40;

    private Columns() {}

    /** Returns the positions of the columns that stay. Case counts only where a name matches exactly. */
    static int[] kept(List<String> names, List<String> excluded) {
        Set<String> dropped = new HashSet<>();
        for (String wanted : excluded) {
            List<String> matches = matches(names, wanted);
            if (matches.isEmpty()) {
                throw new UsageException("cannot exclude " + quote(wanted) + ", as no column has that name: give each"
                        + " --exclude one of " + list(names));
            }
            dropped.addAll(matches);
        }
        int[] kept = IntStream.range(0, names.size())
                .filter(column -> !dropped.contains(names.get(column)))
                .toArray();
        if (kept.length == 0) {
            throw new UsageException("every column is excluded: keep at least one");
        }
        return kept;
    }

    /** Returns the position of the column that {@code --label} names, or -1 if it names none. */
    static int label(List<String> names, @Nullable String wanted) {
        if (wanted == null) {
            return -1;
        }
        List<String> matches = matches(names, wanted);
        if (matches.size() != 1) {
            throw new UsageException((matches.isEmpty() ? "no column is" : "several columns are") + " named "
                    + quote(wanted) + ": give --label one of " + list(names));
        }
        return names.indexOf(matches.get(0));
    }

    static int[] features(int[] kept, int label) {
        int[] features = IntStream.of(kept).filter(column -> column != label).toArray();
        if (features.length == 0) {
            throw new UsageException("only the label is left: keep at least one other column");
        }
        return features;
    }

    private static List<String> matches(List<String> names, String wanted) {
        return names.stream()
                .filter(name -> names.contains(wanted)
                        ? name.equals(wanted)
                        : plain(name).equalsIgnoreCase(plain(wanted)))
                .toList();
    }

    /** Returns the advice to exclude a column, ready for a shell. */
    static String excludeAdvice(String name) {
        return "leave the column out with --exclude "
                + (name.matches("\\w[\\w.-]*") ? name : "'" + name.replace("'", "'\\''") + "'");
    }

    /** Returns text from a file in a form that is fit for one line of a terminal. */
    static String quote(String text) {
        String shown = text.length() > CHARACTERS_SHOWN ? text.substring(0, CHARACTERS_SHOWN) + "..." : text;
        return '"' + shown.replaceAll("\\p{C}", "?") + '"';
    }

    private static String list(List<String> names) {
        if (names.size() <= NAMES_SHOWN) {
            return names.stream().map(Columns::quote).collect(joining(", "));
        }
        int half = NAMES_SHOWN / 2;
        return list(names.subList(0, half)) + ", ..., " + list(names.subList(names.size() - half, names.size()));
    }

    private static String plain(String name) {
        return Normalizer.normalize(name.strip(), Normalizer.Form.NFC);
    }
}
