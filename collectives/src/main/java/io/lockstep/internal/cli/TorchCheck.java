package io.lockstep.internal.cli;

import io.lockstep.DeviceType;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Runs the check that the jar's Python package has for PyTorch, on this JVM's runtime and jar. */
final class TorchCheck {
    private static final String PYTHON = "python3";
    private static final String MODULE = "lockstep.torch.check";
    private static final Duration TIME_TO_FIND_TORCH = Duration.ofSeconds(30);
    // It has several launches, each of which imports PyTorch.
    private static final int STEPS = 3;

    private TorchCheck() {}

    static Optional<String> whySkipped(DeviceType type) {
        try {
            return python(TIME_TO_FIND_TORCH, type, "--probe")
                    .map(failure -> PYTHON + " cannot run it, for the reason above");
        } catch (IOException e) {
            return Optional.of("there is no " + PYTHON + " on the PATH");
        }
    }

    static Optional<String> run(DeviceType type, Duration timeOfAStep) throws IOException {
        return python(timeOfAStep.multipliedBy(STEPS), type);
    }

    private static Optional<String> python(Duration deadline, DeviceType type, String... flags) throws IOException {
        // PyTorch calls AMD's devices cuda too.
        DeviceType kind = type == DeviceType.ROCM ? DeviceType.CUDA : type;
        ProcessBuilder builder = new ProcessBuilder(PYTHON, "-u", "-m", MODULE, "--device=" + kind);
        builder.command().addAll(List.of(flags));
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment()
                .merge("PYTHONPATH", System.getProperty("java.class.path"), (theirs, ours) -> ours + ":" + theirs);
        try (RankProcesses processes = new RankProcesses()) {
            processes.start(PYTHON, builder, false);
            return processes.awaitFailure(deadline);
        }
    }
}
