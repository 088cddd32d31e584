/**
 * Lets a guest, another process of the same user, make a rank's calls. Requests come over a Unix socket, and tensors
 * lie in the rank's pool, which the guest maps. The other end is the Python package's {@code _guest}.
 */
package io.lockstep.internal.guest;
