package io.lockstep.internal.device;

/** A send or a receive of device memory. */
public record Leg(boolean isSend, int peer, long address, long bytes) {}
