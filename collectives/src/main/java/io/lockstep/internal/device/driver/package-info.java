/**
 * The driver that the vendors' back ends share. A vendor supplies a {@link io.lockstep.internal.device.driver.DeviceRuntime}
 * and a {@link io.lockstep.internal.device.driver.CollectiveLibrary}, which only pass calls on.
 */
package io.lockstep.internal.device.driver;
