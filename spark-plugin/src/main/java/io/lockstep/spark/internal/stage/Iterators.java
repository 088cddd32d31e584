package io.lockstep.spark.internal.stage;

import java.util.Collections;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.function.Function;
import java.util.function.IntFunction;

/** Lazy iterators that never read ahead, as streams do: Spark overwrites a row when the next one is taken. */
public final class Iterators {
    private Iterators() {}

    public static <T, R> Iterator<R> map(Iterator<T> source, Function<? super T, R> function) {
        return new Iterator<>() {
            @Override
            public boolean hasNext() {
                return source.hasNext();
            }

            @Override
            public R next() {
                return function.apply(source.next());
            }
        };
    }

    /** Joins {@code count} parts in order, and opens each only when it is reached. */
    static <T> Iterator<T> concat(int count, IntFunction<Iterator<T>> part) {
        return new Iterator<>() {
            private Iterator<T> current = Collections.emptyIterator();
            private int opened;

            @Override
            public boolean hasNext() {
                while (!current.hasNext()) {
                    if (opened == count) {
                        return false;
                    }
                    current = part.apply(opened++);
                }
                return true;
            }

            @Override
            public T next() {
                if (!hasNext()) {
                    throw new NoSuchElementException("The rank has no more rows");
                }
                return current.next();
            }
        };
    }
}
