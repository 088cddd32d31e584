package io.lockstep.testing;

import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** A library cannot be unloaded, so each test has its own JVM, and real libraries never meet their doubles. */
public final class ChildJvm {
    private ChildJvm() {}

    public static Command of(List<Path> libraryFolders, Class<?> main, String... arguments) {
        List<String> words = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:ErrorFile=target/hs_err_%p.log",
                "-Dlockstep.library.path="
                        + libraryFolders.stream().map(Path::toString).collect(Collectors.joining(File.pathSeparator)),
                "-cp",
                System.getProperty("java.class.path"),
                main.getName()));
        words.addAll(List.of(arguments));
        // NCCL would otherwise listen on the machine's network.
        return new Command(words)
                .with("NCCL_SOCKET_IFNAME", "lo")
                .with("NCCL_RAS_ENABLE", 0)
                .with("NCCL_IB_DISABLE", 1)
                .without("NCCL_COMM_ID");
    }
}
