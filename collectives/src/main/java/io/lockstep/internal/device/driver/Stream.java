package io.lockstep.internal.device.driver;

/** A vendor's stream, with the event that tells when it has drained. It has one task at a time. */
final class Stream {
    private final DeviceRuntime runtime;
    private volatile long handle;
    private volatile long event;

    Stream(DeviceRuntime runtime) {
        this.runtime = runtime;
    }

    /** Creates the stream on first use. */
    long handle() {
        if (handle == 0) {
            handle = runtime.createStream();
        }
        return handle;
    }

    void markEnd() {
        if (event == 0) {
            event = runtime.createEvent();
        }
        runtime.record(event, handle());
    }

    boolean hasReachedEnd() {
        if (!runtime.isDone(event)) {
            return false;
        }
        // This returns at once, and is the only place where SYCL and AscendCL report work that failed.
        runtime.synchronize(handle);
        return true;
    }

    boolean exists() {
        return handle != 0;
    }
}
