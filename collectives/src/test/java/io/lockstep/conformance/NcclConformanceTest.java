package io.lockstep.conformance;

import io.lockstep.testing.Accelerators;
import io.lockstep.testing.OverDoubles;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(OverDoubles.class)
class NcclConformanceTest extends VendorSuite {
    NcclConformanceTest() {
        super(Accelerators.NCCL);
    }
}
