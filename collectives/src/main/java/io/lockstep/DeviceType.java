package io.lockstep;

import java.util.Locale;

/** A family of devices. */
public enum DeviceType {
    /** Host memory. */
    CPU,
    /** NVIDIA GPUs. */
    CUDA,
    /** AMD GPUs. */
    ROCM,
    /** Intel GPUs. */
    XPU,
    /** Ascend NPUs. */
    NPU;

    /** Returns the name in lower case, as it stands in a {@link Device}. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
