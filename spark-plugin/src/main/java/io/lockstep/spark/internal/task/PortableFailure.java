package io.lockstep.spark.internal.task;

import io.lockstep.CollectiveException;
import java.io.PrintWriter;
import java.util.Objects;

/**
 * Takes a failure to the driver as text, which is all that Spark reports of a barrier task. The driver cannot load an
 * exception's class from a jar that was added to a running session, and would say only "UnknownReason".
 */
final class PortableFailure extends RuntimeException {
    private static final long serialVersionUID = 1L;

    PortableFailure(CollectiveException failure) {
        super(failure.getMessage(), failure, true, false);
    }

    @Override
    public void printStackTrace(PrintWriter out) {
        Objects.requireNonNull(getCause()).printStackTrace(out);
        for (Throwable note : getSuppressed()) {
            out.println("\tSuppressed: " + note);
        }
    }

    private Object writeReplace() {
        return new RuntimeException(String.valueOf(getCause()));
    }
}
