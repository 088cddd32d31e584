/**
 * Tensors, and groups of ranks that call collectives on them. Start at {@link io.lockstep.ProcessGroup}. Nothing here
 * depends on Spark.
 */
package io.lockstep;
