package io.lockstep.spark.internal.device;

import io.lockstep.internal.device.vendor.LibraryFinder;
import java.io.File;

/** Hands {@code spark.lockstep.library-path} to the library search, ahead of what the user put in its property. */
public final class LibraryPath {
    private static String prefix = "";

    private LibraryPath() {}

    /** Replaces the folders of the last call, so that a session can mend its setting. */
    public static synchronized void apply(String folders) {
        String current = System.getProperty(LibraryFinder.PROPERTY, "");
        String users = current.startsWith(prefix) ? current.substring(prefix.length()) : current;
        prefix = folders.isEmpty() ? "" : folders + File.pathSeparator;
        System.setProperty(LibraryFinder.PROPERTY, prefix + users);
    }
}
