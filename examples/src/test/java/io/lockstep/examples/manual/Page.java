package io.lockstep.examples.manual;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.commonmark.node.Code;
import org.commonmark.node.FencedCodeBlock;
import org.commonmark.node.Heading;
import org.commonmark.node.Node;
import org.commonmark.node.Text;
import org.commonmark.parser.IncludeSourceSpans;
import org.commonmark.parser.Parser;

/** The README, or a page of docs/. */
record Page(Path file, String text, Node document) {
    static final Path ROOT = Path.of("..").toAbsolutePath().normalize();

    static List<Page> all() throws IOException {
        List<Page> pages = new ArrayList<>(List.of(read(ROOT.resolve("README.md"))));
        try (Stream<Path> files = Files.walk(ROOT.resolve("docs"))) {
            for (Path file : files.filter(Page::isPage).sorted().toList()) {
                pages.add(read(file));
            }
        }
        return pages;
    }

    static boolean isPage(Path file) {
        return file.toString().endsWith(".md");
    }

    static Page read(Path file) throws IOException {
        String text = Files.readString(file);
        Parser parser =
                Parser.builder().includeSourceSpans(IncludeSourceSpans.BLOCKS).build();
        return new Page(file, text, parser.parse(text));
    }

    <T extends Node> List<T> nodes(Class<T> type) {
        return within(document).filter(type::isInstance).map(type::cast).toList();
    }

    List<Block> blocks() {
        return nodes(FencedCodeBlock.class).stream()
                .map(fence -> new Block(this, fence))
                .toList();
    }

    List<Block> blocks(String language) {
        return blocks().stream()
                .filter(block -> block.language().equals(language))
                .toList();
    }

    /** Returns the anchors that GitHub gives the headings. */
    List<String> anchors() {
        return nodes(Heading.class).stream()
                .map(heading -> words(heading)
                        .toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\w -]", "")
                        .replace(' ', '-'))
                .toList();
    }

    Path resolve(String link) {
        return file.resolveSibling(link).normalize();
    }

    static String words(Node parent) {
        return within(parent)
                .map(node -> node instanceof Text text
                        ? text.getLiteral()
                        : node instanceof Code code ? code.getLiteral() : "")
                .collect(Collectors.joining());
    }

    private static Stream<Node> within(Node node) {
        Stream<Node> children = Stream.iterate(node.getFirstChild(), child -> child != null, Node::getNext);
        return Stream.concat(Stream.of(node), children.flatMap(Page::within));
    }

    @Override
    public String toString() {
        return ROOT.relativize(file).toString();
    }
}
