package io.lockstep.spark.internal.device;

import io.lockstep.DeviceType;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Translates between a device's number on the host and its index in a process whose environment hides some. */
final class Visibility {
    private static final String CUDA = "CUDA_VISIBLE_DEVICES";
    private static final String HIP = "HIP_VISIBLE_DEVICES";
    private static final String SELECTOR = "ONEAPI_DEVICE_SELECTOR";

    // Each chooses among what the one before it has left.
    private final List<Filter> filters;

    /** Entry i names the device that gets index i. There are none if the variable's text does not tell. */
    private record Filter(String variable, String text, List<String> entries) {}

    Visibility(DeviceType type, Map<String, String> environment) {
        // A blank variable hides nothing or everything, and the runtime's list of devices tells which.
        String hip = environment.getOrDefault(HIP, "").isBlank() ? CUDA : HIP;
        List<String> variables =
                switch (type) {
                    case CPU -> List.of();
                    case CUDA -> List.of(CUDA);
                    case ROCM -> List.of("ROCR_VISIBLE_DEVICES", hip);
                    case XPU -> List.of("ZE_AFFINITY_MASK", SELECTOR);
                    case NPU -> List.of("ASCEND_RT_VISIBLE_DEVICES");
                };
        this.filters = variables.stream()
                .flatMap(variable -> filter(type, variable, environment.getOrDefault(variable, "")).stream())
                .toList();
    }

    static boolean isNumber(String text) {
        return text.matches("\\d{1,9}");
    }

    /** Returns nothing for a device that is hidden, or that the variables name in another way. */
    OptionalInt indexOf(int hostNumber) {
        int index = hostNumber;
        for (Filter filter : filters) {
            index = filter.entries().indexOf(Integer.toString(index));
            if (index < 0) {
                return OptionalInt.empty();
            }
        }
        return OptionalInt.of(index);
    }

    /** Returns nothing where the variables do not name the device by number. */
    OptionalInt hostNumberOf(int index) {
        String entry = entryOf(index).orElse("");
        return isNumber(entry) ? OptionalInt.of(Integer.parseInt(entry)) : OptionalInt.empty();
    }

    /** Returns how the variables name a device: by its number on the host, or otherwise. */
    Optional<String> entryOf(int index) {
        String entry = Integer.toString(index);
        for (int place = filters.size() - 1; place >= 0 && isNumber(entry); place--) {
            List<String> entries = filters.get(place).entries();
            if (Integer.parseInt(entry) >= entries.size()) {
                return Optional.empty();
            }
            entry = entries.get(Integer.parseInt(entry));
        }
        return Optional.of(entry);
    }

    /** Ends a sentence about what the process sees. */
    String describe() {
        return filters.stream()
                .map(filter -> " with " + filter.variable() + "='" + filter.text() + "'")
                .collect(Collectors.joining(" and"));
    }

    private static Optional<Filter> filter(DeviceType type, String variable, String text) {
        if (text.isBlank()) {
            return Optional.empty();
        }
        Optional<List<String>> entries = variable.equals(SELECTOR) ? selected(text) : Optional.of(split(text, ","));
        return entries.map(listed -> new Filter(variable, text, listed))
                .map(filter -> type == DeviceType.XPU ? inHostOrder(filter) : filter);
    }

    /** Intel's variables hide devices but do not reorder them, so one entry for a tile leaves all numbers in doubt. */
    private static Filter inHostOrder(Filter filter) {
        if (!filter.entries().stream().allMatch(Visibility::isNumber)) {
            return new Filter(filter.variable(), filter.text(), List.of());
        }
        List<String> sorted = filter.entries().stream()
                .distinct()
                .sorted(Comparator.comparingInt(Integer::parseInt))
                .toList();
        return new Filter(filter.variable(), filter.text(), sorted);
    }

    /** Reads terms such as {@code level_zero:0,2;opencl:cpu}. Returns nothing if they let all of Level Zero through. */
    private static Optional<List<String>> selected(String selector) {
        List<String> entries = new ArrayList<>();
        for (String term : split(selector, ";")) {
            if (term.matches("(?i)!(level_zero|\\*):(?!(cpu|fpga)$).*")) {
                return Optional.of(List.of());
            }
            if (term.matches("(?i)(level_zero|\\*):.*")) {
                entries.addAll(split(term.substring(term.indexOf(':') + 1), ","));
            }
        }
        entries.removeAll(List.of("cpu", "fpga"));
        boolean isAll = entries.isEmpty() || entries.contains("*") || entries.contains("gpu");
        return isAll ? Optional.empty() : Optional.of(entries);
    }

    private static List<String> split(String text, String separator) {
        return Stream.of(text.split(separator)).map(String::strip).toList();
    }
}
