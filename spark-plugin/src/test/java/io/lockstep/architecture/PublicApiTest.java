package io.lockstep.architecture;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import java.io.IOException;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Modifier;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What is public outside the internal packages. */
class PublicApiTest {
    private final List<Class<?>> types = Project.CLASSES.stream()
            .filter(type -> !type.getPackageName().contains(".internal"))
            .<Class<?>>map(JavaClass::reflect)
            .filter(type -> isVisible(type.getModifiers()))
            .toList();

    @Test
    void isInThreePackages() {
        assertThat(types)
                .extracting(Class::getPackageName)
                .containsOnly("io.lockstep", "io.lockstep.spi", "io.lockstep.spark");
    }

    @Test
    void showsOnlyItsOwnTypesAndThoseOfJavaAndSpark() {
        assertThat(types.stream().flatMap(PublicApiTest::signatures))
                .isNotEmpty()
                .filteredOn(signature -> signature.matches(".*(\\.internal\\.|\\bcom\\.|\\bpicocli\\.|\\bscala\\.).*"))
                .isEmpty();
    }

    private static Stream<String> signatures(Class<?> type) {
        Stream<String> members = Stream.<Member[]>of(
                        type.getDeclaredFields(), type.getDeclaredConstructors(), type.getDeclaredMethods())
                .flatMap(Stream::of)
                .filter(member -> isVisible(member.getModifiers()))
                .map(member -> member instanceof Field field
                        ? field.toGenericString()
                        : ((Executable) member).toGenericString());
        String declaration =
                type.toGenericString() + " " + type.getGenericSuperclass() + List.of(type.getGenericInterfaces());
        return Stream.concat(Stream.of(declaration), members);
    }

    private static boolean isVisible(int modifiers) {
        return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
    }

    /** The build cannot ask this of javac, which would then want a tag for every parameter and result too. */
    @Test
    void hasJavadocThroughout(@TempDir Path classes) throws IOException {
        List<Path> sources = Stream.of("collectives/src/main/java", "spark-plugin/src/main/java")
                .flatMap(folder -> Project.sources(folder).stream())
                .filter(file -> !file.toString().contains("/internal/"))
                .toList();
        List<String> options =
                List.of("-proc:none", "-Xdoclint:missing/protected", "-Xmaxwarns", "9999", "-d", classes.toString());
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        DiagnosticCollector<JavaFileObject> found = new DiagnosticCollector<>();
        try (StandardJavaFileManager files = javac.getStandardFileManager(null, null, null)) {
            assertThat(javac.getTask(null, files, found, options, null, files.getJavaFileObjectsFromPaths(sources))
                            .call())
                    .as("compiles: %s", found.getDiagnostics())
                    .isTrue();
        }

        assertThat(found.getDiagnostics())
                .anyMatch(warning -> warning.getMessage(Locale.ROOT).equals("no @return"))
                .filteredOn(warning -> warning.getMessage(Locale.ROOT).equals("no comment"))
                .isEmpty();
    }
}
