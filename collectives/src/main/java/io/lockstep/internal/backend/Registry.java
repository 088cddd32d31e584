package io.lockstep.internal.backend;

import io.lockstep.Device;
import io.lockstep.DeviceType;
import io.lockstep.internal.call.GroupSpec;
import io.lockstep.internal.cpu.CpuBackend;
import io.lockstep.spi.BackendProvider;
import io.lockstep.spi.DeviceMemory;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * Finds back ends. {@code cpu} has no provider, since every group has one of its own beside any other back end. The
 * list is not cached, because a notebook can add a jar at any time.
 */
public final class Registry {
    // Wrapping a tensor is too frequent for a search.
    private static final Map<DeviceType, BackendProvider> LAST_USED = new ConcurrentHashMap<>();

    private Registry() {}

    public static List<String> names() {
        return Stream.concat(Stream.of(GroupSpec.CPU), providers().keySet().stream())
                .distinct()
                .toList();
    }

    public static Optional<String> whyUnavailable(String name) {
        if (name.equals(GroupSpec.CPU)) {
            return CpuBackend.whyUnavailable();
        }
        BackendProvider provider = providers().get(name);
        return provider == null ? Optional.of(unknown(name)) : provider.whyUnavailable();
    }

    /** Prefers one that can run. Failing that, the first one's reason is what the user needs to see. */
    public static String defaultFor(DeviceType type) {
        if (type == DeviceType.CPU) {
            return GroupSpec.CPU;
        }
        List<BackendProvider> candidates = providers().values().stream()
                .filter(provider -> provider.deviceType() == type)
                .toList();
        return candidates.stream()
                .filter(provider -> provider.whyUnavailable().isEmpty())
                .findFirst()
                .or(() -> candidates.stream().findFirst())
                .map(BackendProvider::name)
                .orElseThrow(() -> new IllegalArgumentException(
                        "No back end serves " + type + " devices; the back ends are " + names()));
    }

    /** Returns the provider of a back end other than {@code cpu}, which can run here. */
    public static BackendProvider available(String name) {
        BackendProvider provider = providers().get(name);
        if (provider == null) {
            throw new IllegalArgumentException("Invalid back end: " + unknown(name));
        }
        provider.whyUnavailable().ifPresent(reason -> {
            throw new IllegalArgumentException("Back end '" + name + "' cannot run here: " + reason);
        });
        return provider;
    }

    public static DeviceMemory memoryOf(Device device) {
        return LAST_USED
                .computeIfAbsent(device.type(), type -> available(defaultFor(type)))
                .memory(device);
    }

    /** Where several back ends serve a type of device, wrapped memory is taken to be that of the one in use. */
    public static void noteOpened(BackendProvider provider) {
        LAST_USED.put(provider.deviceType(), provider);
    }

    private static String unknown(String name) {
        return "there is no back end named '" + name + "'; the back ends are " + names();
    }

    private static Map<String, BackendProvider> providers() {
        Map<String, BackendProvider> providers = new LinkedHashMap<>();
        // Spark puts a job's jars in the thread's class loader, which may not be the one that loaded us.
        for (ServiceLoader<BackendProvider> loader : List.of(
                ServiceLoader.load(BackendProvider.class, Registry.class.getClassLoader()),
                ServiceLoader.load(BackendProvider.class))) {
            loader.forEach(provider -> providers.putIfAbsent(provider.name(), provider));
        }
        return providers;
    }
}
