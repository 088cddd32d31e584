package io.lockstep.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Lockstep in one mode: the processes that run it, and the samples that they have printed so far. */
final class Contender {
    private final String name;
    private final List<List<String>> commands;
    private final Map<String, List<Double>> samples = new HashMap<>();

    private Contender(String name, List<List<String>> commands) {
        this.name = name;
        this.commands = commands;
    }

    static Contender lockstep(Class<?> program, String mode, int ranks, Path folder) {
        return lockstep(System.getProperty("java.class.path"), program, mode, ranks, folder);
    }

    static Contender lockstep(String classPath, Class<?> program, String mode, int ranks, Path folder) {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        return new Contender(
                "Lockstep, " + mode,
                IntStream.range(0, ranks)
                        .mapToObj(rank -> List.of(
                                java,
                                "-cp",
                                classPath,
                                program.getName(),
                                String.valueOf(rank),
                                String.valueOf(ranks),
                                folder.toString(),
                                mode))
                        .toList());
    }

    void run() throws IOException, InterruptedException {
        List<Process> processes = new ArrayList<>();
        try {
            for (List<String> command : commands) {
                processes.add(new ProcessBuilder(command)
                        .redirectError(Redirect.INHERIT)
                        .start());
            }
            // Rank 0 alone prints.
            processes.get(0).inputReader(UTF_8).lines().forEach(this::note);
            for (Process process : processes) {
                if (process.waitFor() != 0) {
                    throw new IOException(name + " ended with status " + process.exitValue());
                }
            }
        } finally {
            processes.forEach(Process::destroy);
        }
    }

    double medianMicros(String key) {
        return Percentile.of(samples.getOrDefault(key, List.of()), 50);
    }

    private void note(String line) {
        String[] words = line.split(" ", -1);
        if (words[0].equals("sample")) {
            samples.computeIfAbsent(words[1], key -> new ArrayList<>()).add(Double.valueOf(words[2]));
        }
    }
}
