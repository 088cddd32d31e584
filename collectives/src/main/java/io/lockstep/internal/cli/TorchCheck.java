package io.lockstep.internal.cli;

import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/** Runs the check that the jar's Python package has for PyTorch, on this JVM's runtime and jar. */
final class TorchCheck {
    private static final String PYTHON = "python3";
    private static final String MODULE = "lockstep.torch.check";
    private static final String FIND_TORCH =
            "import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))";
    private static final Duration TIME_TO_FIND_TORCH = Duration.ofSeconds(30);
    // It has several launches, each of which imports PyTorch.
    private static final int STEPS = 3;

    private TorchCheck() {}

    static Optional<String> whySkipped() {
        if (TorchCheck.class.getResource("/" + MODULE.replace('.', '/') + ".py") == null) {
            return Optional.of("this jar has no " + MODULE);
        }
        try {
            return python(TIME_TO_FIND_TORCH, "-c", FIND_TORCH).map(failure -> PYTHON + " has no PyTorch");
        } catch (IOException e) {
            return Optional.of("there is no " + PYTHON + " on the PATH");
        }
    }

    static Optional<String> run(Duration timeOfAStep) throws IOException {
        return python(timeOfAStep.multipliedBy(STEPS), "-m", MODULE);
    }

    private static Optional<String> python(Duration deadline, String flag, String value) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(PYTHON, "-u", flag, value);
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment()
                .merge("PYTHONPATH", System.getProperty("java.class.path"), (theirs, ours) -> ours + ":" + theirs);
        try (RankProcesses processes = new RankProcesses()) {
            processes.start(PYTHON, builder, false);
            return processes.awaitFailure(deadline);
        }
    }
}
