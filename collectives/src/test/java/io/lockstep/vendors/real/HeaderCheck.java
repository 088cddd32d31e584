package io.lockstep.vendors.real;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lockstep.testing.Command;
import io.lockstep.vendors.real.Subject.Claim;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Has the C++ compiler compare a binding with a header. Each claim gets a line, so an error's line names it. */
public final class HeaderCheck {
    private static final Pattern ERROR = Pattern.compile("(?m)^claims:(\\d+):\\d+: error:");

    /** {@code absent} holds the optional names that this release lacks. */
    record Result(int names, List<String> findings, List<String> absent) {}

    private final Header header;
    private final List<Subject> subjects;
    private final List<String> lines = new ArrayList<>();
    private final Map<Subject, Integer> firstLines = new HashMap<>();

    private HeaderCheck(Header header) throws ReflectiveOperationException {
        this.header = header;
        subjects = Subjects.of(header);
        for (Subject subject : subjects) {
            lines.add("#if " + header.conditions().getOrDefault(subject.name(), "1"));
            lines.add(subject.declared());
            firstLines.put(subject, lines.size());
            subject.claims().forEach(claim -> lines.add(claim.code()));
            lines.add("#endif");
        }
    }

    /** Takes a work folder, a header's name and its include folders. */
    public static void main(String[] arguments) throws Exception {
        Header header = Header.BY_NAME.get(arguments[1]);
        if (header == null) {
            System.err.println(
                    "error: no header is called " + arguments[1] + ": use one of " + Header.BY_NAME.keySet());
            System.exit(2);
        }
        List<Path> folders = Arrays.stream(arguments).skip(2).map(Path::of).toList();
        try {
            Result result = run(header, folders, Path.of(arguments[0]));
            result.absent().forEach(name -> System.out.println(name + ": not in this release, and not needed"));
            result.findings().forEach(System.out::println);
            System.out.printf(
                    "%s: %d names, %d disagreements with Lockstep's binding%n",
                    arguments[1], result.names(), result.findings().size());
            System.exit(result.findings().isEmpty() ? 0 : 1);
        } catch (IOException e) {
            System.err.println("error: " + e.getMessage());
            System.exit(2);
        }
    }

    static Result run(Header header, List<Path> includeFolders, Path work) throws Exception {
        HeaderCheck check = new HeaderCheck(header);
        return check.explain(check.falseLines(includeFolders, work));
    }

    private Set<Integer> falseLines(List<Path> includeFolders, Path work) throws Exception {
        Path source = Files.writeString(work.resolve("check.cc"), unit());
        String program = work.resolve("check").toString();
        List<String> command = new ArrayList<>(List.of("g++", "-std=c++17", "-w", source.toString(), "-o", program));
        // Errors are then reported on the claim's line, and not inside the macro that it uses.
        command.add("-ftrack-macro-expansion=0");
        includeFolders.forEach(folder -> command.add("-I" + folder));
        Command.Outcome compiled = new Command(command).with("LC_ALL", "C").run();
        if (compiled.status() == 0) {
            return new Command(List.of(program))
                    .succeed()
                    .lines()
                    .map(Integer::valueOf)
                    .collect(Collectors.toSet());
        }
        List<String> otherErrors = compiled.output()
                .lines()
                .filter(line -> line.contains("error:") && !ERROR.matcher(line).find())
                .limit(5)
                .toList();
        if (!otherErrors.isEmpty() || !ERROR.matcher(compiled.output()).find()) {
            throw new IOException(
                    "The header does not compile with the include folders %s. Add those that it needs.%n%s"
                            .formatted(includeFolders, String.join("\n", otherErrors)));
        }
        return ERROR.matcher(compiled.output())
                .results()
                .map(error -> Integer.valueOf(error.group(1)))
                .collect(Collectors.toSet());
    }

    private String unit() throws IOException {
        try (InputStream traits = HeaderCheck.class.getResourceAsStream("abi_traits.h")) {
            return String.join(
                    "\n",
                    header.preamble(),
                    new String(traits.readAllBytes(), UTF_8),
                    "using namespace abi_traits;",
                    "int main() {}",
                    "#line 1 \"claims\"",
                    String.join("\n", lines),
                    "");
        }
    }

    private Result explain(Set<Integer> falseLines) {
        List<String> findings = new ArrayList<>();
        List<String> absent = new ArrayList<>();
        for (Subject subject : subjects) {
            int line = firstLines.get(subject);
            if (!falseLines.contains(line)) {
                for (Claim claim : subject.claims()) {
                    if (falseLines.contains(++line)) {
                        findings.add(subject.name() + ": " + claim.finding());
                    }
                }
            } else if (subject.optional()) {
                absent.add(subject.name());
            } else {
                findings.add(subject.name() + ": the header does not declare it, or does so more than once");
            }
        }
        return new Result(subjects.size(), findings, absent);
    }
}
