package io.lockstep.testing;

import com.sun.jna.Library;
import com.sun.jna.Native;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Steers the strict doubles of the vendors' libraries. {@code native/test/vendors/control.h} lists the settings and
 * says what each fault does. A device is always a physical one. The state belongs to the process, so a test that uses
 * the doubles checks {@link #violations} and then calls {@link #reset}.
 */
public final class Doubles {
    /** Gives a child process a {@link #configuration}. */
    public static final String VARIABLE = "LOCKSTEP_DOUBLES";

    public static final int ANY_DEVICE = -1;

    private static final int RTLD_NOW_AND_LOCAL = 2;
    private static final Control CONTROL = load("liblockstep_doubles.so", Control.class);

    public enum Vendor {
        CUDA(0),
        ROCM(1),
        XPU(2),
        NPU(3);

        private final int code;

        Vendor(int code) {
            this.code = code;
        }
    }

    /** What can be counted. {@code HELD} is the calls and streams that a fault is holding. */
    public enum Live {
        ALLOCATIONS,
        BYTES,
        PINNED,
        STREAMS,
        EVENTS,
        COMMUNICATORS,
        HELD
    }

    /** Unless it is narrowed, it happens once, at the next occasion on any device. */
    public record Fault(String text) {
        public static Fault fail(String function, int status) {
            return new Fault("fail:function=" + function + ",status=" + status);
        }

        public static Fault block(String function) {
            return new Fault("block:function=" + function);
        }

        /** Transfers count as collectives. */
        public static Fault hangCollective() {
            return new Fault("hang_collective:nth=1");
        }

        public static Fault hangCopy() {
            return new Fault("hang_copy:nth=1");
        }

        /** A collective fails out of sight, on a stream of the library's own. */
        public static Fault loseCollective() {
            return new Fault("lose_collective:nth=1");
        }

        /** A collective hangs, and its communicator reports the status. With {@code nth(0)}, reports it at once. */
        public static Fault asyncError(int status) {
            return new Fault("async_error:status=" + status);
        }

        public Fault onDevice(int device) {
            return new Fault(text + ",device=" + device);
        }

        public Fault nth(int occasion) {
            return new Fault(text + ",nth=" + occasion);
        }

        public Fault always() {
            return new Fault(text + ",times=0");
        }

        /** Only the process that creates the file, which must not exist yet, has the fault. */
        public Fault once(Path marker) {
            return new Fault(text + ",once=" + marker);
        }

        @Override
        public String toString() {
            return text;
        }
    }

    private interface Control extends Library {
        @Nullable
        String lockstep_doubles_configure(String configuration);

        void lockstep_doubles_release();

        void lockstep_doubles_reset();

        void lockstep_doubles_clear_calls();

        long lockstep_doubles_calls(String function, int device, int inGroup);

        long lockstep_doubles_live(String what, int device);

        String lockstep_doubles_violations();

        String lockstep_doubles_uuid(int vendor, int device);

        int lockstep_doubles_device_of(long address);

        int lockstep_doubles_read(byte[] to, long address, long bytes);

        int lockstep_doubles_write(long address, byte[] from, long bytes);
    }

    private Doubles() {}

    /** Holds the libraries of all four vendors. */
    public static Path folder() {
        return Path.of(System.getProperty("lockstep.doubles", "../native/target/cmake/doubles"))
                .toAbsolutePath()
                .normalize();
    }

    /** Holds a CANN without the group calls. */
    public static Path oldCannFolder() {
        return folder().resolve("old-cann");
    }

    public static <T extends Library> T load(String file, Class<T> api) {
        return Native.load(
                folder().resolve(file).toString(), api, Map.of(Library.OPTION_OPEN_FLAGS, RTLD_NOW_AND_LOCAL));
    }

    /** Joins faults, and settings such as {@code "npu.devices=2"}, into a value for {@link #VARIABLE}. */
    public static String configuration(Object... entries) {
        return Arrays.stream(entries).map(Object::toString).collect(Collectors.joining(";"));
    }

    /** It lasts until the next reset. */
    public static void set(String setting, Object value) {
        configure(setting + "=" + value);
    }

    public static void inject(Fault fault) {
        configure(fault.text());
    }

    /** Lets go whatever a fault holds, and forgets the blocks and hangs that have not happened yet. */
    public static void release() {
        CONTROL.lockstep_doubles_release();
    }

    /** Ends every hang, clears faults, violations and call counts, and restores the settings. */
    public static void reset() {
        CONTROL.lockstep_doubles_reset();
    }

    public static List<String> violations() {
        return CONTROL.lockstep_doubles_violations().lines().toList();
    }

    public static long calls(String function) {
        return calls(function, ANY_DEVICE);
    }

    public static long calls(String function, int device) {
        return CONTROL.lockstep_doubles_calls(function, device, -1);
    }

    public static long callsInGroups(String function, int device) {
        return CONTROL.lockstep_doubles_calls(function, device, 1);
    }

    public static void clearCalls() {
        CONTROL.lockstep_doubles_clear_calls();
    }

    public static long live(Live what) {
        return live(what, ANY_DEVICE);
    }

    public static long live(Live what, int device) {
        return CONTROL.lockstep_doubles_live(what.name().toLowerCase(Locale.ROOT), device);
    }

    /** As {@code CUDA_VISIBLE_DEVICES} and its kin take it. */
    public static String uuid(Vendor vendor, int device) {
        return CONTROL.lockstep_doubles_uuid(vendor.code, device);
    }

    /** The device that holds an address, or -1. */
    public static int deviceOf(long address) {
        return CONTROL.lockstep_doubles_device_of(address);
    }

    /** What device memory holds now, whatever its streams have yet to do. */
    public static byte[] read(long address, int bytes) {
        byte[] contents = new byte[bytes];
        requireAllocated(CONTROL.lockstep_doubles_read(contents, address, bytes), address, bytes);
        return contents;
    }

    public static void write(long address, byte[] contents) {
        requireAllocated(CONTROL.lockstep_doubles_write(address, contents, contents.length), address, contents.length);
    }

    private static void configure(String entry) {
        String problem = CONTROL.lockstep_doubles_configure(entry);
        if (problem != null) {
            throw new IllegalArgumentException(problem);
        }
    }

    private static void requireAllocated(int status, long address, int bytes) {
        if (status != 0) {
            throw new IllegalArgumentException("%d bytes at 0x%x are not allocated".formatted(bytes, address));
        }
    }
}
