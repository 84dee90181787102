package org.ferrymq.bench.backlog;

import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import org.ferrymq.bench.load.LoadMain;

/** Shares work between several connections, each with a thread and a transacted session. */
final class Lanes {
    static final int COUNT = 4;

    interface Work {
        void run(int lane, Session session) throws JMSException;
    }

    private Lanes() {
    }

    /** Commits what the work leaves open. A failure ends the process from the lane's own thread. */
    static void run(Client client, Work work) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int index = 0; index < COUNT; index++) {
            int lane = index;
            threads.add(new Thread(() -> {
                try (Connection connection = client.connect()) {
                    Session session = connection.createSession(true, Session.SESSION_TRANSACTED);
                    work.run(lane, session);
                    session.commit();
                } catch (JMSException e) {
                    LoadMain.fail(e);
                }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            thread.join();
        }
    }
}
