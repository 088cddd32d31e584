package io.lockstep.examples.manual;

import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.SimpleJavaFileObject;

/**
 * Java blocks as a source file, in which each line keeps the number that it has on its page.
 *
 * <p>A page's blocks make one method, so a block sees {@code spark} and the variables of the plain ones before it.
 *
 * <ul>
 *   <li>{@code java}: runs on the driver.
 *   <li>{@code java draws IN OUT}: the same, and the picture below it shows the DataFrames of those names.
 *   <li>{@code java on-ranks}: runs on each of four ranks, with {@code group}.
 *   <li>{@code java not-run PARAMETERS}: needs hardware, so is only compiled, as a method with those parameters.
 *   <li>{@code java file}: is a file of its own, whose {@code main} runs.
 * </ul>
 */
final class Program extends SimpleJavaFileObject {
    private static final String IMPORTS = "import io.lockstep.*; import io.lockstep.spark.*; import java.nio.file.*;"
            + " import java.time.*; import java.util.*; import org.apache.spark.sql.*;"
            + " import org.apache.spark.sql.types.*;";
    private static final Pattern DECLARATION = Pattern.compile("(?s)package (\\S+);.*? class (\\w+)");

    final String className;
    final List<Block> blocks;
    private final String source;

    private Program(String className, List<Block> blocks, String source) {
        super(URI.create("page:/" + className.replace('.', '/') + ".java"), Kind.SOURCE);
        this.className = className;
        this.blocks = blocks;
        this.source = source;
    }

    static List<Program> of(Page page) {
        List<Program> programs = new ArrayList<>();
        List<Block> statements = new ArrayList<>();
        for (Block block : page.blocks("java")) {
            if (block.mode().equals("file")) {
                programs.add(ofFile(block));
            } else {
                statements.add(block);
            }
        }
        if (!statements.isEmpty()) {
            programs.add(ofStatements(page, statements));
        }
        return programs;
    }

    boolean isFile() {
        return blocks.get(0).mode().equals("file");
    }

    private static Program ofFile(Block block) {
        Matcher names = DECLARATION.matcher(block.code());
        if (!names.find()) {
            throw new IllegalArgumentException(block + " needs a package and a class");
        }
        return new Program(
                names.group(1) + "." + names.group(2), List.of(block), "\n".repeat(block.line()) + block.code());
    }

    private static Program ofStatements(Page page, List<Block> blocks) {
        String name = page.toString().replaceAll("\\W", "_");
        StringBuilder source = new StringBuilder("package pages; " + IMPORTS + " public class " + name
                + " { public static void run(SparkSession spark,"
                + " java.util.function.Consumer<List<Dataset<Row>>> afterBlock) throws Exception {");
        int line = 1;
        for (Block block : blocks) {
            source.append("\n".repeat(block.line() - line)).append(wrapped(block));
            line = block.line() + (int) block.code().lines().count() + 1;
        }
        return new Program("pages." + name, blocks, source + "}}");
    }

    private static String wrapped(Block block) {
        String code = "\n" + block.code();
        String statements =
                switch (block.mode()) {
                    case "", "draws" -> code;
                    case "on-ranks" -> "ProcessGroup.spawn(4, group -> {" + code + "return null; });";
                    case "not-run" ->
                        "new Object() { void body(" + block.arguments() + ") throws Exception {" + code + "}};";
                    default -> throw new IllegalArgumentException(block + " has the unknown mode " + block.mode());
                };
        String drawn = block.mode().equals("draws") ? block.arguments().replace(' ', ',') : "";
        return statements + "afterBlock.accept(List.of(" + drawn + "));";
    }

    @Override
    public CharSequence getCharContent(boolean ignoreEncodingErrors) {
        return source;
    }

    @Override
    public String getName() {
        return blocks.get(0).page().toString();
    }

    @Override
    public String toString() {
        return blocks.get(0).toString();
    }
}
