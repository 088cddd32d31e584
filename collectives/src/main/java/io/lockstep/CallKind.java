package io.lockstep;

/** The operations of a {@link ProcessGroup}. More may be added. */
public enum CallKind {
    BARRIER("barrier"),
    ALL_REDUCE("allReduce"),
    BROADCAST("broadcast"),
    ALL_GATHER("allGather"),
    REDUCE_SCATTER("reduceScatter"),
    PERMUTE("permute"),
    REDUCE("reduce"),
    GATHER("gather"),
    SCATTER("scatter"),
    ALL_TO_ALL("allToAll"),
    SCAN("scan"),
    EXCLUSIVE_SCAN("exclusiveScan"),
    SEND("send"),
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
