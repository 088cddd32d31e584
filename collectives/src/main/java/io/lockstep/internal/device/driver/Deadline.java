package io.lockstep.internal.device.driver;

import java.util.Optional;

/** Says why a caller will wait no longer, once that is so. Any thread may ask. */
interface Deadline {
    Optional<String> whyGiveUp();
}
