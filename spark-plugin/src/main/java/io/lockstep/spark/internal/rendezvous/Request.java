package io.lockstep.spark.internal.rendezvous;

/**
 * A rank's message to the driver. It travels as an array of JDK types, because Spark's RPC layer cannot load the classes
 * of a jar that came by {@code --jars}. This is no record, whose {@code toString} would invite the card into logs.
 */
final class Request {
    final String stageAttempt;
    final long taskId;
    final int rank;
    final int size;
    final long timeoutMillis;
    final long slotWaitMillis;
    final byte[] card;

    Request(
            String stageAttempt,
            long taskId,
            int rank,
            int size,
            long timeoutMillis,
            long slotWaitMillis,
            byte[] card) {
        this.stageAttempt = stageAttempt;
        this.taskId = taskId;
        this.rank = rank;
        this.size = size;
        this.timeoutMillis = timeoutMillis;
        this.slotWaitMillis = slotWaitMillis;
        this.card = card;
    }

    static Request decode(Object message) {
        Object[] fields = (Object[]) message;
        return new Request(
                (String) fields[0],
                (Long) fields[1],
                (Integer) fields[2],
                (Integer) fields[3],
                (Long) fields[4],
                (Long) fields[5],
                (byte[]) fields[6]);
    }

    int stageId() {
        return Integer.parseInt(stageAttempt.substring(0, stageAttempt.indexOf('.')));
    }

    Object encode() {
        return new Object[] {stageAttempt, taskId, rank, size, timeoutMillis, slotWaitMillis, card};
    }
}
