package org.ferrymq.interop.frameworks.narayana;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.ferrymq.interop.support.Background.Work;

/** Keeps the resources of one broker in separate branches, and lets a test watch and interrupt their completion. */
final class Branches {
    enum Step { PREPARE, COMMIT, ROLLBACK }

    private record Call(Step step, int ordinal) {}

    private final List<Step> steps = new ArrayList<>();
    private final Map<Call, Work> interruptions = new HashMap<>();

    /** Narayana would join resources that name the same broker into one branch, and commit that in one phase. */
    XAResource separate(XAResource resource) {
        return new Branch(resource);
    }

    /** Does the work just before the step is asked of a branch for the given time, counted from 1. */
    void before(Step step, int ordinal, Work work) {
        interruptions.put(new Call(step, ordinal), work);
    }

    /** The steps that Narayana has asked for, in order. */
    List<Step> steps() {
        return List.copyOf(steps);
    }

    private void reach(Step step) {
        steps.add(step);
        try {
            interruptions.getOrDefault(new Call(step, Collections.frequency(steps, step)), () -> {}).run();
        } catch (Exception failure) {
            throw new AssertionError("the interruption before " + step + " failed", failure);
        }
    }

    // Not a dynamic proxy: those are Serializable, so Narayana would try to write the resource into its log.
    private final class Branch implements XAResource {
        private final XAResource resource;

        Branch(XAResource resource) {
            this.resource = resource;
        }

        @Override
        public boolean isSameRM(XAResource other) {
            return other == this;
        }

        @Override
        public int prepare(Xid xid) throws XAException {
            reach(Step.PREPARE);
            return resource.prepare(xid);
        }

        @Override
        public void commit(Xid xid, boolean onePhase) throws XAException {
            reach(Step.COMMIT);
            resource.commit(xid, onePhase);
        }

        @Override
        public void rollback(Xid xid) throws XAException {
            reach(Step.ROLLBACK);
            resource.rollback(xid);
        }

        @Override
        public void start(Xid xid, int flags) throws XAException {
            resource.start(xid, flags);
        }

        @Override
        public void end(Xid xid, int flags) throws XAException {
            resource.end(xid, flags);
        }

        @Override
        public void forget(Xid xid) throws XAException {
            resource.forget(xid);
        }

        @Override
        public Xid[] recover(int flags) throws XAException {
            return resource.recover(flags);
        }

        @Override
        public int getTransactionTimeout() throws XAException {
            return resource.getTransactionTimeout();
        }

        @Override
        public boolean setTransactionTimeout(int seconds) throws XAException {
            return resource.setTransactionTimeout(seconds);
        }
    }
}
