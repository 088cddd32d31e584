package io.lockstep.architecture;

import com.tngtech.archunit.ArchConfiguration;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The jar's classes, and the repository's files. */
final class Project {
    static final Path ROOT = Path.of("..");
    static final JavaClasses CLASSES = importClasses();

    /** A regex's first group, as found in a file. */
    record Match(Path file, String text) {}

    private Project() {}

    private static JavaClasses importClasses() {
        // Or it would read much of Spark too.
        ArchConfiguration.get().setResolveMissingDependenciesFromClassPath(false);
        return new ClassFileImporter()
                .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
                .importPackages("io.lockstep");
    }

    /** Takes a file or folder, from the repository's root. */
    static List<Path> sources(String place) {
        try (Stream<Path> files = Files.walk(ROOT.resolve(place))) {
            return files.filter(Files::isRegularFile)
                    .filter(file -> !file.toString().endsWith(".pyc"))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Fails if there is none, since a check of nothing would pass. */
    static Stream<Match> find(String place, String regex) {
        Pattern pattern = Pattern.compile(regex, Pattern.MULTILINE);
        List<Match> matches = sources(place).stream()
                .flatMap(file -> pattern.matcher(read(file)).results().map(found -> new Match(file, found.group(1))))
                .toList();
        if (matches.isEmpty()) {
            throw new AssertionError("Nothing in " + place + " matches " + regex);
        }
        return matches.stream();
    }

    private static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
