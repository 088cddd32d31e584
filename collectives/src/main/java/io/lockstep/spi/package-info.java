/**
 * What a back end implements. Argument checks, ordering and the life cycle of tensors are done above it, once for all
 * back ends. Start at {@link io.lockstep.spi.BackendProvider}.
 */
package io.lockstep.spi;
