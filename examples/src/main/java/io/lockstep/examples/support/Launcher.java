package io.lockstep.examples.support;

import java.util.Objects;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;

/** Runs an example's command. A failure reaches the terminal as one line, and the log as a stack trace. */
public final class Launcher {
    private Launcher() {}

    /** The whole of an example's {@code main}. */
    public static void runAndExit(Runnable command, String... args) {
        String logFile = System.getProperty("lockstep.examples.log");
        if (logFile != null) {
            Terminal.reserve(logFile);
        }
        System.exit(run(command, args));
    }

    /** Returns the exit status: 0, or 2 for a mistake in the flags or the input, or 1 for any other failure. */
    public static int run(Runnable command, String... args) {
        CommandLine line = new CommandLine(command).setExpandAtFiles(false);
        line.getCommandSpec()
                .addOption(OptionSpec.builder("-h", "--help")
                        .usageHelp(true)
                        .description("Shows this help.")
                        .build());
        try {
            if (!CommandLine.printHelpIfRequested(line.parseArgs(args))) {
                command.run();
            }
            return ExitCode.OK;
        } catch (ParameterException e) {
            return fail(ExitCode.USAGE, e.getMessage() + " (--help lists the flags)");
        } catch (UsageException e) {
            return fail(ExitCode.USAGE, String.valueOf(e.getMessage()));
        } catch (OutOfMemoryError e) {
            return fail(ExitCode.SOFTWARE, "the driver ran out of memory: give a large input as Parquet");
        } catch (Exception | LinkageError e) { // Spark throws checked exceptions that it does not declare.
            LoggerFactory.getLogger(Launcher.class).error("The example failed", e);
            return fail(ExitCode.SOFTWARE, summary(e));
        }
    }

    /** Returns the line that says most: Spark wraps a failure in several others, and in their stack traces. */
    public static String summary(Throwable error) {
        Throwable root =
                Stream.iterate(error, Objects::nonNull, Throwable::getCause).reduce(error, (outer, inner) -> inner);
        String message = Objects.requireNonNullElse(root.getMessage(), "");
        return message.lines()
                .filter(text -> text.contains("Failure in rank"))
                .findFirst()
                .or(() -> message.lines().findFirst())
                .orElse(root.toString());
    }

    private static int fail(int status, String message) {
        Terminal.say("error: " + message);
        return status;
    }
}
