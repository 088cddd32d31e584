package io.lockstep.internal.device.driver;

import io.lockstep.internal.cpu.CpuOptions;
import io.lockstep.spi.BackendContext;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;

/** Where a group's ranks are. It refuses what a vendor would meet with an obscure error or a hang. */
final class DevicePlacement {
    private static final String PROCESS = UUID.randomUUID().toString();

    private final List<Location> locations;

    private record Location(String host, String process, String device, String deviceId) {}

    private record Pair(int first, int second) {
        @Override
        public String toString() {
            return "ranks " + first + " and " + second;
        }
    }

    private DevicePlacement(List<Location> locations) {
        this.locations = locations;
    }

    static DevicePlacement gather(BackendContext context, DeviceInfo device) {
        String host = new CpuOptions(context.options()).host();
        return new DevicePlacement(context.hostGroup()
                .objects()
                .allGather(new Location(host, PROCESS, context.device().toString(), device.id())));
    }

    void check(CollectiveLibrary library) {
        firstPairWithSame(location -> List.of(location.host(), location.deviceId()))
                .ifPresent(pair -> {
                    Location location = locations.get(pair.first());
                    throw new IllegalArgumentException(
                            pair + " both have " + location.device() + " (" + location.deviceId()
                                    + ") on " + location.host()
                                    + ", and a rank needs a device of its own. Give them different devices;"
                                    + " in Spark, set the task's amount of the resource to 1");
                });
        library.whyNotThreaded(
                        locations.stream().map(Location::process).distinct().count() == 1)
                .ifPresent(reason -> firstPairWithSame(Location::process).ifPresent(pair -> {
                    throw new IllegalArgumentException(pair + " share a JVM on "
                            + locations.get(pair.first()).host() + " ("
                            + locations.get(pair.first()).device() + " and "
                            + locations.get(pair.second()).device() + "), but " + reason);
                }));
    }

    boolean isThreaded() {
        return firstPairWithSame(Location::process).isPresent();
    }

    private Optional<Pair> firstPairWithSame(Function<Location, Object> key) {
        Map<Object, Integer> firstWithKey = new HashMap<>();
        for (int rank = 0; rank < locations.size(); rank++) {
            Integer earlier = firstWithKey.putIfAbsent(key.apply(locations.get(rank)), rank);
            if (earlier != null) {
                return Optional.of(new Pair(earlier, rank));
            }
        }
        return Optional.empty();
    }
}
