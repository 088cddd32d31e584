package io.lockstep.examples.support;

/** A mistake in the flags or the input. Its message says what to change, and is all that the user sees. */
public final class UsageException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public UsageException(String message) {
        super(message);
    }

    public UsageException(String message, Throwable cause) {
        super(message, cause);
    }
}
