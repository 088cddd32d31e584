package io.lockstep.conformance;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;

/** Picks rows, each with a level of every dimension, in which every two levels that are allowed together meet. */
final class Pairwise {
    private static final int UNSET = -1;

    private final List<List<?>> dimensions;
    private final BiPredicate<Object, Object> allows;
    private final Random random = new Random(1);
    /** By two dimensions, the earlier first, and their levels. */
    private final boolean[][][][] met;

    private Pairwise(List<List<?>> dimensions, BiPredicate<Object, Object> allows) {
        this.dimensions = dimensions;
        this.allows = allows;
        int most = dimensions.stream().mapToInt(List::size).max().orElseThrow();
        this.met = new boolean[dimensions.size()][dimensions.size()][most][most];
    }

    static List<List<?>> rows(List<List<?>> dimensions, BiPredicate<Object, Object> allows) {
        Pairwise pairwise = new Pairwise(dimensions, allows);
        List<List<?>> rows = new ArrayList<>();
        IntStream.range(0, dimensions.size())
                .boxed()
                .flatMap(second -> IntStream.range(0, second).mapToObj(first -> List.of(first, second)))
                // The two longest dimensions go first, since their rows leave little for the others to add.
                .sorted(Comparator.comparingInt(
                        two -> -dimensions.get(two.get(0)).size()
                                * dimensions.get(two.get(1)).size()))
                .forEachOrdered(two -> pairwise.cover(two.get(0), two.get(1), rows));
        return rows;
    }

    private void cover(int first, int second, List<List<?>> rows) {
        for (int left : shuffledLevels(first)) {
            for (int right : shuffledLevels(second)) {
                if (!met[first][second][left][right] && isAllowed(first, left, second, right)) {
                    int[] row = new int[dimensions.size()];
                    Arrays.fill(row, UNSET);
                    row[first] = left;
                    row[second] = right;
                    rows.add(complete(row));
                }
            }
        }
    }

    private List<?> complete(int[] row) {
        List<Object> levels = new ArrayList<>();
        for (int dimension = 0; dimension < row.length; dimension++) {
            if (row[dimension] == UNSET) {
                row[dimension] = bestLevel(row, dimension);
            }
            for (int earlier = 0; earlier < dimension; earlier++) {
                met[earlier][dimension][row[earlier]][row[dimension]] = true;
            }
            levels.add(dimensions.get(dimension).get(row[dimension]));
        }
        return levels;
    }

    private int bestLevel(int[] row, int dimension) {
        return shuffledLevels(dimension).stream()
                .max(Comparator.comparingInt(level -> newPairs(row, dimension, level)))
                .orElseThrow();
    }

    /** Is negative for a level that the row does not allow. */
    private int newPairs(int[] row, int dimension, int level) {
        int pairs = 0;
        for (int other = 0; other < row.length; other++) {
            if (row[other] == UNSET) {
                continue;
            }
            int first = Math.min(other, dimension);
            int second = Math.max(other, dimension);
            int left = other == first ? row[other] : level;
            int right = other == first ? level : row[other];
            if (!isAllowed(first, left, second, right)) {
                return -1;
            }
            pairs += met[first][second][left][right] ? 0 : 1;
        }
        return pairs;
    }

    private boolean isAllowed(int first, int left, int second, int right) {
        return allows.test(
                dimensions.get(first).get(left), dimensions.get(second).get(right));
    }

    private List<Integer> shuffledLevels(int dimension) {
        List<Integer> levels = new ArrayList<>(
                IntStream.range(0, dimensions.get(dimension).size()).boxed().toList());
        Collections.shuffle(levels, random);
        return levels;
    }
}
