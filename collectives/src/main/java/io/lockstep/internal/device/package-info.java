/**
 * Everything that runs calls on a back end other than the cpu engine. This package is above the SPI, and serves every
 * such back end. Lockstep's own are below it, in {@code driver} and {@code vendor}.
 */
package io.lockstep.internal.device;
