package io.lockstep.internal.device;

import io.lockstep.internal.cpu.CpuOptions;
import io.lockstep.spi.BackendContext;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;

/** Where a group's ranks are. It refuses what a vendor would meet with an obscure error or a hang. */
final class Seating {
    private static final String PROCESS = UUID.randomUUID().toString();

    private final List<Seat> seats;

    private record Seat(String host, String process, String device, String deviceId) {}

    private record Pair(int first, int second) {
        @Override
        public String toString() {
            return "ranks " + first + " and " + second;
        }
    }

    private Seating(List<Seat> seats) {
        this.seats = seats;
    }

    static Seating gather(BackendContext context, DeviceInfo device) {
        String host = new CpuOptions(context.options()).host();
        return new Seating(context.hostGroup()
                .objects()
                .allGather(new Seat(host, PROCESS, context.device().toString(), device.id())));
    }

    void check(CollectiveLibrary library) {
        firstPairWithSame(seat -> List.of(seat.host(), seat.deviceId())).ifPresent(pair -> {
            Seat seat = seats.get(pair.first());
            throw new IllegalArgumentException(pair + " both have " + seat.device() + " (" + seat.deviceId()
                    + ") on " + seat.host() + ", and a rank needs a device of its own. Give them different devices;"
                    + " in Spark, set the task's amount of the resource to 1");
        });
        library.whyNotThreaded(seats.stream().map(Seat::process).distinct().count() == 1)
                .ifPresent(reason -> firstPairWithSame(Seat::process).ifPresent(pair -> {
                    throw new IllegalArgumentException(pair + " share a JVM on "
                            + seats.get(pair.first()).host() + " ("
                            + seats.get(pair.first()).device() + " and "
                            + seats.get(pair.second()).device() + "), but " + reason);
                }));
    }

    boolean isThreaded() {
        return firstPairWithSame(Seat::process).isPresent();
    }

    private Optional<Pair> firstPairWithSame(Function<Seat, Object> key) {
        Map<Object, Integer> firstWithKey = new HashMap<>();
        for (int rank = 0; rank < seats.size(); rank++) {
            Integer earlier = firstWithKey.putIfAbsent(key.apply(seats.get(rank)), rank);
            if (earlier != null) {
                return Optional.of(new Pair(earlier, rank));
            }
        }
        return Optional.empty();
    }
}
