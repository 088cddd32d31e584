package io.lockstep.internal.cpu;

/**
 * Pooled memory that a guest maps too. Its owner frees or abandons it, once.
 *
 * @param offset where it lies in the file that guests are sent
 */
public record GuestBlock(long handle, long address, long offset, long bytes) {
    public static GuestBlock allocate(CpuBackend backend, long bytes) {
        long block = backend.allocateBlock(bytes);
        return new GuestBlock(block, Engine.lockstep_block_address(block), Engine.lockstep_block_offset(block), bytes);
    }

    public void free() {
        Engine.lockstep_free(handle);
    }

    /** Leaves the contents as they are, for as long as the guest maps them. */
    public void abandon() {
        Engine.lockstep_abandon(handle);
    }
}
