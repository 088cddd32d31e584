package io.lockstep.conformance;

import io.lockstep.testing.Accelerators;
import io.lockstep.testing.OverDoubles;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(OverDoubles.class)
class OtherVendorsConformanceTest {
    @Nested
    class Rccl extends VendorSuite {
        Rccl() {
            super(Accelerators.RCCL);
        }
    }

    @Nested
    class Xccl extends VendorSuite {
        Xccl() {
            super(Accelerators.XCCL);
        }
    }

    @Nested
    class Hccl extends VendorSuite {
        Hccl() {
            super(Accelerators.HCCL);
        }
    }
}
