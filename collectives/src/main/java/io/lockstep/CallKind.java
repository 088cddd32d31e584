package io.lockstep;

/** The operations of a {@link ProcessGroup}. More may be added. */
public enum CallKind {
    /** A call of {@link ProcessGroup#barrier}. */
    BARRIER("barrier"),
    /** A call of {@link ProcessGroup#allReduce}. */
    ALL_REDUCE("allReduce"),
    /** A call of {@link ProcessGroup#broadcast}. */
    BROADCAST("broadcast"),
    /** A call of {@link ProcessGroup#allGather}. */
    ALL_GATHER("allGather"),
    /** A call of {@link ProcessGroup#reduceScatter}. */
    REDUCE_SCATTER("reduceScatter"),
    /** A call of {@link ProcessGroup#permute}. */
    PERMUTE("permute"),
    /** A call of {@link ProcessGroup#reduce}. */
    REDUCE("reduce"),
    /** A call of {@link ProcessGroup#gather}. */
    GATHER("gather"),
    /** A call of {@link ProcessGroup#scatter}. */
    SCATTER("scatter"),
    /** A call of {@link ProcessGroup#allToAll}. */
    ALL_TO_ALL("allToAll"),
    /** A call of {@link ProcessGroup#scan}. */
    SCAN("scan"),
    /** A call of {@link ProcessGroup#exclusiveScan}. */
    EXCLUSIVE_SCAN("exclusiveScan"),
    /** A call of {@link ProcessGroup#send}. */
    SEND("send"),
    /** A call of {@link ProcessGroup#recv}. */
    RECV("recv");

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
