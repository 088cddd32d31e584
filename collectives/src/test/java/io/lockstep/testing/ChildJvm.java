package io.lockstep.testing;

import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** A library cannot be unloaded, so each test has its own JVM, and real libraries never meet their doubles. */
public final class ChildJvm {
    public static final List<String> QUICK_START = List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC");

    private ChildJvm() {}

    /** For a JVM that loads no vendor's library. */
    public static ProcessBuilder quick(Class<?> main, String... arguments) {
        return new ProcessBuilder(words(List.of("-Xmn16m"), main, arguments));
    }

    private static List<String> words(List<String> options, Class<?> main, String... arguments) {
        List<String> words = new ArrayList<>();
        words.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        words.add("-XX:ErrorFile=target/hs_err_%p.log");
        words.addAll(QUICK_START);
        words.addAll(options);
        words.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
        words.addAll(List.of(arguments));
        return words;
    }

    public static Command of(List<Path> libraryFolders, Class<?> main, String... arguments) {
        String path = libraryFolders.stream().map(Path::toString).collect(Collectors.joining(File.pathSeparator));
        List<String> words = words(List.of("-Dlockstep.library.path=" + path), main, arguments);
        // NCCL would otherwise listen on the machine's network.
        return new Command(words)
                .with("NCCL_SOCKET_IFNAME", "lo")
                .with("NCCL_RAS_ENABLE", 0)
                .with("NCCL_IB_DISABLE", 1)
                .without("NCCL_COMM_ID");
    }
}
