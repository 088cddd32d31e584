package io.lockstep.examples.train;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import io.lockstep.examples.Outcome;
import io.lockstep.examples.input.Blobs;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the real script on the jars of this build, where each executor loads PyTorch from the example's jar. */
class TrainScriptIT {
    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"3.5", "4"})
    void trainsOnSeparateExecutors(String spark) throws Exception {
        // As in a first run, when the executors all find PyTorch still packed.
        FileUtils.deleteDirectory(new File("train/target/javacpp"));
        Path out = folder.resolve("out");
        Path err = folder.resolve("err");
        ProcessBuilder builder = new ProcessBuilder("./run", "train", "--epochs", "20")
                .redirectOutput(out.toFile())
                .redirectError(err.toFile());
        builder.environment().put("LOCKSTEP_SPARK", spark);
        Process process = builder.start();
        try {
            assertThat(process.waitFor(5, MINUTES)).isTrue();
        } finally {
            process.destroy();
        }

        int[] classes = IntStream.range(0, 20_000).map(row -> row % 10).toArray();
        new PlainTraining(
                        new Trainer(new Net(8, 32, 10), 20, 0.1),
                        Blobs.generate(20_000, 10).features(),
                        classes)
                .assertPrinted(new Outcome(process.exitValue(), Files.readString(out), Files.readString(err)), 2);
    }
}
