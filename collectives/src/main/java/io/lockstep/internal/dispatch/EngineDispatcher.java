package io.lockstep.internal.dispatch;

import io.lockstep.CollectiveException;
import io.lockstep.Device;
import io.lockstep.ProcessGroup;
import io.lockstep.internal.call.GroupSpec;
import io.lockstep.internal.call.Kinds;
import io.lockstep.internal.call.Label;
import io.lockstep.internal.call.Operation;
import io.lockstep.internal.cpu.CpuBackend;
import io.lockstep.internal.cpu.Letter;
import io.lockstep.internal.cpu.Mail;
import io.lockstep.spi.Backend;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Sends each call to the back end that carries it. The cpu engine carries everything but the calls on another
 * back end's device, and compares the signatures of those too.
 */
public final class EngineDispatcher implements Dispatcher {
    private final GroupSpec spec;
    private final CpuBackend host;
    private final Allocator allocator;
    private final Sizing sizing;
    private final Mail mail;
    private final long deviceLabel;
    private final Executor background;
    private volatile @Nullable BackendDriver driver;
    private volatile @Nullable DeviceMail deviceMail;

    public EngineDispatcher(GroupSpec spec, CpuBackend host, Executor background) {
        this.spec = spec;
        this.host = host;
        this.allocator = new Allocator(spec, host::allocate);
        this.sizing = new Sizing(spec, allocator);
        this.mail = new Mail(host, background);
        this.background = background;
        this.deviceLabel = Label.of(spec.backend());
    }

    public CpuBackend host() {
        return host;
    }

    /** Takes the group's other back end, which can only be opened once the cpu engine works. */
    public void attach(Backend backend, ProcessGroup hostGroup) {
        BackendDriver other = new BackendDriver(spec, backend, hostGroup, this);
        deviceMail = new DeviceMail(
                spec, mail, allocator, background, new Rounds(other.turn(), background, other::transfer));
        driver = other;
    }

    @Override
    public Allocator allocator() {
        return allocator;
    }

    @Override
    public String carrierOf(Operation call) {
        return isForDriver(call) ? spec.backend() : GroupSpec.CPU;
    }

    private boolean isForDriver(Operation call) {
        return spec.provider() != null
                && (call.label() == Label.NONE || call.label() == deviceLabel)
                && call.sample() != null
                && call.device().equals(spec.device())
                && !(Kinds.isMessage(call.kind()) && call.device().equals(Device.CPU));
    }

    @Override
    public void run(List<Operation> calls) {
        if (Sizing.isNeeded(calls)) {
            sizing.askSenders(calls, host);
        }
        if (Piecewise.isNeeded(calls)) {
            Piecewise.run(calls, host);
            return;
        }
        BackendDriver other = driver;
        if (other == null) {
            host.run(calls);
            return;
        }
        calls.stream().filter(this::isForDriver).forEach(call -> call.label(deviceLabel));
        if (calls.stream().noneMatch(this::isForDriver)) {
            host.run(calls);
            return;
        }
        host.compareSignatures(calls);
        for (int start = 0, end = 1; start < calls.size(); start = end++) {
            boolean isOthers = isForDriver(calls.get(start));
            while (end < calls.size() && isForDriver(calls.get(end)) == isOthers) {
                end++;
            }
            if (isOthers) {
                other.run(calls.subList(start, end));
            } else {
                host.run(calls.subList(start, end));
            }
        }
        // A call that one rank aborts may end on another as if all were well, with rubbish for a result.
        host.compareSignatures(calls);
    }

    @Override
    public void post(List<Operation> messages, Listener listener) {
        mail.post(messages.stream().map(message -> letterFor(message, listener)).toList());
    }

    @Override
    public void postAndHelp(Operation message, Listener listener) {
        mail.postAndHelp(letterFor(message, listener));
    }

    private Letter letterFor(Operation message, Listener listener) {
        DeviceMail other = deviceMail;
        return other != null && isForDriver(message)
                ? other.letterFor(message.label(deviceLabel), listener)
                : Letter.of(message, failure -> listener.finished(message, failure));
    }

    @Override
    public void noteAwaited(List<Operation> messages) {
        mail.noteAwaited(messages);
    }

    @Override
    public void timeOut(String call, long sequence, Duration waited) {
        host.timeOut(call, sequence, waited);
    }

    @Override
    public void abort(String reason) {
        host.abort(reason);
        BackendDriver other = driver;
        if (other != null) {
            other.abort(reason);
        }
    }

    @Override
    public Optional<CollectiveException> failure() {
        return host.failure();
    }

    @Override
    public Map<String, Long> bytesSent() {
        Map<String, Long> sent = new TreeMap<>(host.bytesSent());
        BackendDriver other = driver;
        if (other != null) {
            other.bytesSent().forEach((transport, bytes) -> sent.merge(transport, bytes, Long::sum));
        }
        return Collections.unmodifiableMap(sent);
    }

    @Override
    public void close() {
        allocator.close();
        try {
            BackendDriver other = driver;
            if (other != null) {
                other.close();
            }
        } finally {
            host.close();
        }
    }
}
