package io.lockstep.vendors.real;

import com.sun.jna.Library;
import io.lockstep.internal.device.vendor.abi.AclApi;
import io.lockstep.internal.device.vendor.abi.AclnnApi;
import io.lockstep.internal.device.vendor.abi.CudaApi;
import io.lockstep.internal.device.vendor.abi.HcclApi;
import io.lockstep.internal.device.vendor.abi.HipApi;
import io.lockstep.internal.device.vendor.abi.HiprtcApi;
import io.lockstep.internal.device.vendor.abi.NcclApi;
import io.lockstep.internal.device.vendor.abi.OneCclApi;
import io.lockstep.internal.device.vendor.abi.SyclShimApi;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * A C header and the binding that must agree with it.
 *
 * @param preamble what includes the header
 * @param bufferBytes the size of the structure that a {@code byte[]} may stand for: a token or a UUID
 * @param prefixes structures of which the binding has only the first fields
 * @param conditions structures that Lockstep uses only in the releases where a preprocessor condition holds
 */
record Header(
        Class<? extends Library> binding,
        String preamble,
        int bufferBytes,
        Set<String> prefixes,
        Map<String, String> conditions) {
    private static final int UUID_BYTES = 16;

    /** HIP overloads some of its C functions with templates unless told not to. */
    private static final String AMD = """
            #define __HIP_PLATFORM_AMD__
            #define __HIP_DISABLE_CPP_FUNCTIONS__
            """;

    private static final String ACLNN = """
            #include <aclnn/acl_meta.h>
            #include <aclnnop/aclnn_bitwise_and_scalar.h>
            #include <aclnnop/aclnn_cast.h>
            #include <aclnnop/aclnn_div.h>
            #include <aclnnop/aclnn_ne_scalar.h>
            """;

    static final Map<String, Header> BY_NAME = new TreeMap<>(Map.of(
            "nccl", nccl("#include <nccl.h>"),
            "rccl", nccl(AMD + "#include <rccl/rccl.h>"),
            "cuda", of(CudaApi.class, "#include <cuda.h>", UUID_BYTES),
            "hip", of(HipApi.class, AMD + "#include <hip/hip_runtime_api.h>", UUID_BYTES),
            "hiprtc", of(HiprtcApi.class, AMD + "#include <hip/hiprtc.h>", 0),
            "oneccl", oneCcl(),
            "shim", of(SyclShimApi.class, "#include <lockstep_sycl.h>", UUID_BYTES),
            "hccl", of(HcclApi.class, "#include <hccl/hccl.h>", HcclApi.HCCL_ROOT_INFO_BYTES),
            "aclnn", of(AclnnApi.class, ACLNN, 0),
            "acl", of(AclApi.class, "#include <acl/acl.h>", 0)));

    static Header of(Class<? extends Library> binding, String preamble, int bufferBytes) {
        return new Header(binding, preamble, bufferBytes, Set.of(), Map.of());
    }

    private static Header nccl(String preamble) {
        return new Header(NcclApi.class, preamble, NcclApi.NCCL_UNIQUE_ID_BYTES, Set.of("ncclConfig_t"), Map.of());
    }

    private static Header oneCcl() {
        return new Header(
                OneCclApi.class,
                "#include <oneapi/ccl.h>",
                OneCclApi.ONECCL_UNIQUE_ID_BYTES,
                Set.of(),
                Map.of("onecclConfig_t", "ONECCL_MAJOR >= 2022"));
    }
}
