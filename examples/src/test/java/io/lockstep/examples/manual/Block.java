package io.lockstep.examples.manual;

import java.nio.file.Path;
import java.util.Optional;
import org.commonmark.node.FencedCodeBlock;
import org.commonmark.node.Image;

/**
 * A fenced block. Its label is a language, then perhaps a mode and that mode's arguments, which GitHub does not show.
 */
record Block(Page page, FencedCodeBlock fence) {
    static final String OUTPUT = "text output";

    String label() {
        return fence.getInfo();
    }

    String language() {
        return part(0);
    }

    String mode() {
        return part(1);
    }

    String arguments() {
        return part(2);
    }

    String code() {
        return fence.getLiteral();
    }

    /** Returns the line of the opening fence, counted from 1. */
    int line() {
        return fence.getSourceSpans().get(0).getLineIndex() + 1;
    }

    /** Returns what the page says that this block prints. */
    Optional<String> output() {
        return fence.getNext() instanceof FencedCodeBlock next && next.getInfo().equals(OUTPUT)
                ? Optional.of(next.getLiteral().strip())
                : Optional.empty();
    }

    /** Returns the image that follows this block. */
    Optional<Path> picture() {
        return fence.getNext() != null && fence.getNext().getFirstChild() instanceof Image image
                ? Optional.of(page.resolve(image.getDestination()))
                : Optional.empty();
    }

    private String part(int index) {
        String[] parts = label().split(" ", 3);
        return index < parts.length ? parts[index] : "";
    }

    @Override
    public String toString() {
        return page + ":" + line();
    }
}
