package io.lockstep;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Where a tensor's memory is: a type and an index, printed as {@code cpu}, {@code cuda:0} or {@code npu:3}. */
public final class Device implements Serializable {
    private static final long serialVersionUID = 1L;

    /** Host memory. */
    public static final Device CPU = new Device(DeviceType.CPU, 0);

    private final DeviceType type;
    private final int index;

    private Device(DeviceType type, int index) {
        this.type = type;
        this.index = index;
    }

    /** Returns the device with this index among those of its type that the process can see. */
    public static Device of(DeviceType type, int index) {
        Objects.requireNonNull(type, "type");
        if (index < 0 || (type == DeviceType.CPU && index != 0)) {
            throw new IllegalArgumentException(
                    "Invalid device index " + index + " for " + type + ": use 0 for cpu, and 0 or more otherwise");
        }
        return type == DeviceType.CPU ? CPU : new Device(type, index);
    }

    /** Reads what {@link #toString()} prints. A type alone means its device 0. */
    public static Device parse(String text) {
        for (DeviceType type : DeviceType.values()) {
            if (text.equals(type.toString())) {
                return of(type, 0);
            }
            if (text.matches(type + ":\\d{1,9}")) {
                return of(type, Integer.parseInt(text.substring(text.indexOf(':') + 1)));
            }
        }
        throw new IllegalArgumentException("Invalid device '" + text + "': use one of "
                + Arrays.toString(DeviceType.values()) + " and an index, as in cuda:0");
    }

    /** Returns the family that it belongs to. */
    public DeviceType type() {
        return type;
    }

    /** Returns its number among the devices of its type that the process can see, which is 0 for the cpu. */
    public int index() {
        return index;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Device device && type == device.type && index == device.index;
    }

    @Override
    public int hashCode() {
        return 31 * type.name().hashCode() + index;
    }

    @Override
    public String toString() {
        return type == DeviceType.CPU ? type.toString() : type + ":" + index;
    }
}
