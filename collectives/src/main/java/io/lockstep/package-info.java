/**
 * Tensors, and groups of ranks that call collectives on them. Start at {@link io.lockstep.ProcessGroup}. Nothing here
 * depends on Spark.
 *
 * <p>What is public here, in {@code io.lockstep.spi} and in {@code io.lockstep.spark} stays in later releases. Enums
 * may gain constants, and each interface says whether users may implement it. Packages under {@code internal} may
 * change in any way.
 */
package io.lockstep;
