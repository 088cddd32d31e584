package io.lockstep;

/** The operations of a {@link ProcessGroup}. More may be added. */
public enum CallKind {
    BARRIER("barrier"),
    ALL_REDUCE("allReduce"),
    BROADCAST("broadcast"),
    ALL_GATHER("allGather"),
    REDUCE_SCATTER("reduceScatter"),
    PERMUTE("permute");

    private final String methodName;

    CallKind(String methodName) {
        this.methodName = methodName;
    }

    /** Returns the method's name, as in {@code allReduce}. */
    @Override
    public String toString() {
        return methodName;
    }
}
