package io.lockstep.examples.train;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.bytedeco.javacpp.Loader;
import org.bytedeco.pytorch.global.torch;

/**
 * Loads PyTorch in one JVM of a host at a time. JavaCPP locks its cache for each library that it unpacks, but a second
 * JVM can still map one that is half written, and then dies of SIGBUS. The ranks of a stage all start at once.
 */
final class TorchLoader {
    private TorchLoader() {}

    static synchronized void load() throws IOException {
        Path lock = Loader.getCacheDir().toPath().resolve("pytorch.lock");
        // Closing the channel releases the lock.
        try (FileChannel channel = FileChannel.open(lock, CREATE, WRITE)) {
            channel.lock();
            Loader.load(torch.class);
        }
    }
}
