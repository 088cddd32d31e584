package io.lockstep.architecture;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Parts in lines, from the top down. A part may use only those on lower lines, so there can be no cycle. */
final class Layers {
    private final Map<String, Integer> depths = new HashMap<>();

    /** One part's use of another, and where to find it. */
    record Use(String from, String to, String place) {}

    Layers(String lines) {
        List<String> layers = lines.lines().toList();
        for (int depth = 0; depth < layers.size(); depth++) {
            for (String part : layers.get(depth).split(" ", -1)) {
                depths.put(part, depth);
            }
        }
    }

    List<String> breaches(Stream<Use> uses) {
        return uses.flatMap(this::breaches).distinct().sorted().toList();
    }

    private Stream<String> breaches(Use use) {
        if (!depths.containsKey(use.from()) || !depths.containsKey(use.to())) {
            return Stream.of(
                    (depths.containsKey(use.from()) ? use.to() : use.from()) + " is in no layer: add it to one");
        }
        return use.from().equals(use.to()) || depths.get(use.from()) < depths.get(use.to())
                ? Stream.empty()
                : Stream.of(use.from() + " uses " + use.to() + ", which is not below it: " + use.place());
    }
}
