package io.lockstep.internal.cli;

import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** What {@code java -jar lockstep.jar} runs. It needs no Spark. */
@Command(
        name = "java -jar lockstep.jar",
        description = "Checks Lockstep's back ends on this machine.",
        subcommands = {Doctor.class, SelfTest.class, Check.class, RankCommand.class})
public final class Main {
    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Shows this help.")
    boolean help;

    private Main() {}

    public static void main(String[] arguments) {
        int status = new CommandLine(new Main())
                .setExecutionExceptionHandler((error, command, parsed) -> {
                    command.getErr().println("error: " + (error.getMessage() == null ? error : error.getMessage()));
                    return CommandLine.ExitCode.SOFTWARE;
                })
                .execute(arguments);
        System.exit(status);
    }
}
