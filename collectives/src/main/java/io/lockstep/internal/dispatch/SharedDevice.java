package io.lockstep.internal.dispatch;

/** A back end whose device other groups may be using too. */
public interface SharedDevice {
    Turn turn();

    /** Runs a call in such a way that this back end's abort also ends the call's waits for the device's memory. */
    void runAsOwn(Runnable call);
}
