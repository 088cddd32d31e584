package io.lockstep.internal.device.driver;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A vendor's stream, with its events. All but {@link #recycle} needs a thread that has selected the device. */
final class Stream {
    private final DeviceRuntime runtime;
    private final Queue<Long> spareEvents = new ConcurrentLinkedQueue<>();
    private volatile long handle;
    private volatile long endEvent;
    private long foreignMarks;

    Stream(DeviceRuntime runtime) {
        this.runtime = runtime;
    }

    /** Creates the stream on first use. */
    synchronized long handle() {
        if (handle == 0) {
            handle = runtime.createStream();
        }
        return handle;
    }

    /** Returns the handle, once the stream waits for all that other libraries have asked it to. */
    synchronized long after(ForeignStreams foreign) {
        foreignMarks = foreign.precede(handle(), foreignMarks);
        return handle;
    }

    /** Returns an event that stands for all that the stream holds now. */
    long record() {
        Long spare = spareEvents.poll();
        long event = spare == null ? runtime.createEvent() : spare;
        runtime.record(event, handle());
        return event;
    }

    void recycle(long event) {
        spareEvents.add(event);
    }

    /** For one who is alone in using the stream. */
    void markEnd() {
        if (endEvent == 0) {
            endEvent = runtime.createEvent();
        }
        runtime.record(endEvent, handle());
    }

    boolean hasReachedEnd() {
        if (!runtime.isDone(endEvent)) {
            return false;
        }
        checkDrained();
        return true;
    }

    /** Throws if work has failed whose event did not say so, as on SYCL and AscendCL. The stream is empty. */
    void checkDrained() {
        if (!runtime.isNonBlocking()) {
            runtime.synchronize(handle);
        }
    }

    boolean exists() {
        return handle != 0;
    }
}
