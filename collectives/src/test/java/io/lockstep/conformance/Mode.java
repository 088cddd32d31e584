package io.lockstep.conformance;

/** How a case issues its call. */
enum Mode {
    BLOCKING,
    ASYNC,
    /** In a group, between two small calls that are checked too. */
    GROUPED
}
