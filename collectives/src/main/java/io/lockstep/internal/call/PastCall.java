package io.lockstep.internal.call;

import io.lockstep.CallKind;
import io.lockstep.CallRecord;
import java.time.Instant;
import java.util.Optional;

/** A copy of an entry of the {@link History}. Only a send or receive has a peer and a tag. */
public record PastCall(
        CallKind kind,
        String group,
        long sequence,
        int peer,
        int tag,
        String backend,
        long bytes,
        Instant issuedAt,
        Optional<Instant> finishedAt,
        State state)
        implements CallRecord {
    public String describe() {
        return Operation.describe(kind, sequence, peer, tag);
    }
}
