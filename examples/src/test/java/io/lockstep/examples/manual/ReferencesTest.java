package io.lockstep.examples.manual;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.commonmark.node.FencedCodeBlock;
import org.commonmark.node.Image;
import org.commonmark.node.IndentedCodeBlock;
import org.commonmark.node.Link;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.w3c.dom.Element;
import org.w3c.dom.Node;
import org.w3c.dom.NodeList;
import org.xml.sax.InputSource;

/**
 * Checks that what the manual names exists. {@link JavaBlocksTest} runs its Java, and test_manual.py its Python and
 * Scala.
 */
class ReferencesTest {
    private static final Set<String> LABELS = Set.of("python", "scala", "sh", "xml", "text", Block.OUTPUT);
    private static final Set<String> RUN = Set.of("java", "python", "scala");
    private static final String SETTING = "(spark\\.lockstep\\.[\\w.-]*\\w)";

    static List<Page> pages() throws IOException {
        return Page.all();
    }

    static Stream<Block> shellBlocks() throws IOException {
        return pages().stream().flatMap(page -> page.blocks("sh").stream());
    }

    static Stream<Block> xmlBlocks() throws IOException {
        return pages().stream().flatMap(page -> page.blocks("xml").stream());
    }

    @ParameterizedTest
    @MethodSource("pages")
    void everyBlockHasALabelThatATestKnows(Page page) {
        assertThat(page.nodes(IndentedCodeBlock.class))
                .as("blocks without fences in %s", page)
                .isEmpty();
        for (Block block : page.blocks()) {
            if (!block.language().equals("java")) {
                assertThat(block.label()).as("the label of %s", block).isIn(LABELS);
            }
            if (block.label().equals(Block.OUTPUT)) {
                String source = block.fence().getPrevious() instanceof FencedCodeBlock code
                        ? new Block(page, code).language()
                        : "";
                assertThat(source).as("the language whose output %s is", block).isIn(RUN);
            }
        }
    }

    @ParameterizedTest
    @MethodSource("pages")
    void linksAndImagesResolve(Page page) throws IOException {
        for (Image image : page.nodes(Image.class)) {
            assertThat(page.resolve(image.getDestination()))
                    .as("an image of %s", page)
                    .isRegularFile();
            assertThat(Page.words(image))
                    .as("the alt text of %s", image.getDestination())
                    .isNotBlank();
        }
        for (Link link : page.nodes(Link.class)) {
            if (!link.getDestination().startsWith("https://")) {
                String[] parts = link.getDestination().split("#", 2);
                Path target = parts[0].isEmpty() ? page.file() : page.resolve(parts[0]);
                assertThat(target).as("a link of %s", page).exists();
                if (parts.length == 2) {
                    assertThat(parts[1])
                            .as("%s in %s", link.getDestination(), page)
                            .isIn(Page.read(target).anchors());
                }
            }
        }
    }

    @Test
    void theReadmeListsEveryPage() throws IOException {
        List<Page> pages = pages();
        Page readme = pages.get(0);
        assertThat(readme.nodes(Link.class).stream().map(link -> readme.resolve(link.getDestination())))
                .containsAll(pages.stream().skip(1).map(Page::file).toList());
    }

    @ParameterizedTest
    @MethodSource("pages")
    void settingsAndClassesExist(Page page) throws IOException {
        // SettingsTest ties that page's rows to the declarations.
        List<String> declared =
                matches("\\| `" + SETTING + "` \\|", Files.readString(Page.ROOT.resolve("docs/settings.md")));
        assertThat(matches(SETTING, page.text())).as("the settings in %s", page).isSubsetOf(declared);
        for (String name :
                matches("\\b((?:io\\.lockstep|org\\.apache\\.spark)(?:\\.[a-z]\\w*)*\\.[A-Z]\\w*)", page.text())) {
            assertThat(getClass().getResource("/" + name.replace('.', '/') + ".class"))
                    .as("the class %s in %s", name, page)
                    .isNotNull();
        }
    }

    @ParameterizedTest
    @MethodSource("shellBlocks")
    void shellParsesAndNamesWhatExists(Block block) throws Exception {
        Process bash =
                new ProcessBuilder("bash", "-n").redirectErrorStream(true).start();
        try (OutputStream typed = bash.getOutputStream()) {
            typed.write(block.code().getBytes(UTF_8));
        }
        assertThat(new String(bash.getInputStream().readAllBytes(), UTF_8))
                .as("what bash says of %s", block)
                .isEmpty();
        assertThat(bash.waitFor()).isZero();

        // What lies in a target folder may not have been built yet.
        for (String path : matches("(?<![^\\s,])([\\w.][\\w.-]*/[\\w./-]*)", block.code())) {
            assertThat(Page.ROOT.resolve(path.replaceFirst("/target\\b.*", "")))
                    .as("a path in %s", block)
                    .exists();
        }
        for (String name : matches("examples/run (\\w+)", block.code())) {
            // An example with heavy dependencies has a module of its own.
            Path module = Path.of(Files.exists(Path.of(name, "pom.xml")) ? name : "");
            assertThat(module.resolve("src/main/java/io/lockstep/examples").resolve(name))
                    .as("an example in %s", block)
                    .isDirectory();
        }
        for (String names : matches("-D(?:it\\.)?test=(?!None)([\\w,]+)", block.code())) {
            assertThat(testClasses()).as("the tests, for %s", block).contains(names.split(","));
        }
    }

    @ParameterizedTest
    @MethodSource("xmlBlocks")
    void xmlIsTheDependenciesOfTheOutsideProject(Block block) throws Exception {
        Element root = xml(Files.readString(Page.ROOT.resolve("pom.xml")));
        String outside = Files.readString(Page.ROOT.resolve(".ci/outside-project/pom.xml"))
                .replace("${lockstep.version}", first(root, "version"))
                .replace("${spark.version}", first(root, "spark3.version"));
        assertThat(dependencies(xml(block.code()))).as("%s", block).isNotEmpty().isSubsetOf(dependencies(xml(outside)));
    }

    private static List<String> testClasses() throws IOException {
        List<String> names = new ArrayList<>();
        for (String module : List.of("collectives", "spark-plugin", "examples", "examples/train")) {
            try (Stream<Path> files = Files.walk(Page.ROOT.resolve(module).resolve("src/test/java"))) {
                files.forEach(file -> names.add(file.getFileName().toString().replace(".java", "")));
            }
        }
        return names;
    }

    private static List<String> matches(String regex, String text) {
        return Pattern.compile(regex)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    private static Element xml(String text) throws Exception {
        return DocumentBuilderFactory.newDefaultInstance()
                .newDocumentBuilder()
                .parse(new InputSource(new StringReader(text)))
                .getDocumentElement();
    }

    private static String first(Element parent, String tag) {
        return parent.getElementsByTagName(tag).item(0).getTextContent();
    }

    private static List<Map<String, String>> dependencies(Element parent) {
        return elements(parent, "dependency")
                .map(dependency ->
                        elements(dependency, "*").collect(Collectors.toMap(Node::getNodeName, Node::getTextContent)))
                .toList();
    }

    private static Stream<Element> elements(Element parent, String tag) {
        NodeList nodes = parent.getElementsByTagName(tag);
        return IntStream.range(0, nodes.getLength()).mapToObj(i -> (Element) nodes.item(i));
    }
}
