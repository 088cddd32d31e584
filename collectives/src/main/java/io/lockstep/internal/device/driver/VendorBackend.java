package io.lockstep.internal.device.driver;

import io.lockstep.ProcessGroup;
import io.lockstep.internal.call.Operation;
import io.lockstep.internal.device.driver.Accelerator.Deadline;
import io.lockstep.internal.device.driver.CollectiveLibrary.Membership;
import io.lockstep.internal.dispatch.SharedDevice;
import io.lockstep.internal.dispatch.Turn;
import io.lockstep.internal.tensor.TensorView;
import io.lockstep.spi.Backend;
import io.lockstep.spi.BackendContext;
import io.lockstep.spi.Call;
import io.lockstep.spi.Transfer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/** One rank of a group on a vendor's library. A subgroup is a group like any other, with a communicator of its own. */
public final class VendorBackend implements Backend, SharedDevice {
    private final String name;
    private final ProcessGroup hostGroup;
    private final Accelerator accelerator;
    private final Tenant tenant;
    private final CommunicatorQueue queue;
    private final Capabilities capabilities;
    private final Planner planner;
    private final AtomicLong bytesSent = new AtomicLong();

    public VendorBackend(
            String name,
            BackendContext context,
            DeviceInfo device,
            Accelerator accelerator,
            CollectiveLibrary library) {
        this.name = name;
        this.hostGroup = context.hostGroup();
        this.accelerator = accelerator;
        this.tenant = new Tenant(context.timeout());
        DevicePlacement placement = DevicePlacement.gather(context, device);
        placement.check(library);
        this.queue = new CommunicatorQueue(context, accelerator, library, placement.isThreaded());
        accelerator.tenants().add(tenant);
        try {
            this.capabilities = connect(context, library, placement);
        } catch (RuntimeException | Error e) {
            abort(e.toString());
            close();
            throw e;
        }
        this.planner = new Planner(hostGroup.rank(), hostGroup.size(), capabilities);
    }

    private Capabilities connect(BackendContext context, CollectiveLibrary library, DevicePlacement placement) {
        long start = System.nanoTime();
        Deadline deadline = () -> context.failure()
                .or(() -> System.nanoTime() - start < context.timeout().toNanos()
                        ? Optional.empty()
                        : Optional.of(library.description() + " timed out after "
                                + context.timeout().toMillis() / 1000.0 + " s while its ranks connected"));
        runAsOwn(accelerator.ownMemory()::preparePinned);
        Capabilities shared =
                hostGroup.objects().allGather(queue.call("a query", deadline, library::capabilities)).stream()
                        .reduce(Capabilities::sharedWith)
                        .orElseThrow();
        byte[] ours = hostGroup.rank() == 0 ? queue.call("making a token", deadline, library::newToken) : new byte[0];
        byte[] token = hostGroup.objects().allGather(ours).get(0);
        Membership membership = new Membership(
                hostGroup.rank(), hostGroup.size(), context.device().index(), placement.isThreaded());
        turn().runTogether(hostGroup, () -> accelerator.check(deadline), () -> {
            queue.connect(membership, token, deadline);
            // The process that made the token serves the others until they have all connected.
            hostGroup.barrier();
        });
        return shared;
    }

    @Override
    public Turn turn() {
        return accelerator.turn();
    }

    @Override
    public void runAsOwn(Runnable call) {
        Tenants.runAs(tenant, call);
    }

    @Override
    public boolean supports(Call call) {
        return planner.supports(call);
    }

    @Override
    public void run(List<? extends Call> calls) {
        for (List<? extends Call> launch : Launches.cut(calls, hostGroup)) {
            try (Plan plan = new Plan(accelerator.ownMemory(), hostGroup.rank())) {
                launch.forEach(call -> planner.add(call, plan));
                if (launch.stream().anyMatch(Planner::mayNeedScratch)) {
                    // No rank launches while another may yet fail to allocate, or be held up in that by the launch.
                    hostGroup.barrier();
                }
                run(Operation.describe(launch.get(0).kind(), launch.get(0).sequence()), plan);
            }
        }
    }

    @Override
    public void transfer(List<Transfer> sends, List<Transfer> receives) {
        List<SendRecv> legs = new ArrayList<>();
        sends.forEach(send -> legs.add(legOf(true, send)));
        receives.forEach(receive -> legs.add(legOf(false, receive)));
        try (Plan plan = new Plan(accelerator.ownMemory(), hostGroup.rank())) {
            plan.add(legs);
            run("a transfer", plan);
        }
    }

    private static SendRecv legOf(boolean isSend, Transfer transfer) {
        TensorView tensor = TensorView.of(transfer.tensor());
        return new SendRecv(isSend, transfer.peer(), tensor.pinnedAddress(), tensor.byteSize());
    }

    private void run(String what, Plan plan) {
        if (!plan.isEmpty()) {
            queue.run(what, plan, capabilities.grouping(), tenant::abortReason);
            bytesSent.addAndGet(plan.bytesHandedOver(hostGroup.size()));
        }
    }

    @Override
    public Map<String, Long> bytesSent() {
        return bytesSent.get() == 0 ? Map.of() : Map.of(name, bytesSent.get());
    }

    @Override
    public void abort(String reason) {
        tenant.abort(reason);
    }

    @Override
    public void close() {
        accelerator.tenants().remove(tenant);
        boolean hasFailed = tenant.abortReason().isPresent();
        tenant.abort("it was closed");
        queue.close(hasFailed);
    }
}
