package org.ferrymq.interop.frameworks.narayana;

import com.arjuna.ats.arjuna.AtomicAction;
import com.arjuna.ats.arjuna.common.ObjectStoreEnvironmentBean;
import com.arjuna.ats.arjuna.common.Uid;
import com.arjuna.ats.arjuna.common.arjPropertyManager;
import com.arjuna.ats.arjuna.common.recoveryPropertyManager;
import com.arjuna.ats.arjuna.exceptions.ObjectStoreException;
import com.arjuna.ats.arjuna.objectstore.StateStatus;
import com.arjuna.ats.arjuna.objectstore.StoreManager;
import com.arjuna.ats.arjuna.recovery.RecoveryManager;
import com.arjuna.ats.internal.arjuna.utils.UuidProcessId;
import com.arjuna.ats.internal.jta.recovery.arjunacore.XARecoveryModule;
import com.arjuna.ats.jta.common.jtaPropertyManager;
import com.arjuna.common.internal.util.propertyservice.BeanPopulator;
import jakarta.jms.XAConnectionFactory;
import jakarta.transaction.TransactionManager;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jboss.narayana.jta.jms.JmsXAResourceRecoveryHelper;

/** The one Narayana that a JVM can have. It opens no socket, and recovers only when a test asks it to. */
final class Narayana {
    static {
        String directory = temporaryDirectory().toString();
        arjPropertyManager.getObjectStoreEnvironmentBean().setObjectStoreDir(directory);
        for (String store : List.of("communicationStore", "stateStore")) {
            BeanPopulator.getNamedInstance(ObjectStoreEnvironmentBean.class, store).setObjectStoreDir(directory);
        }

        // By default each of these two listens on a port.
        arjPropertyManager.getCoreEnvironmentBean().setProcessImplementation(new UuidProcessId());
        arjPropertyManager.getCoordinatorEnvironmentBean().setTransactionStatusManagerEnable(false);

        // By default a scan takes 10 s, and leaves an orphan alone for 20 s. The units are seconds and milliseconds.
        recoveryPropertyManager.getRecoveryEnvironmentBean().setRecoveryBackoffPeriod(1);
        jtaPropertyManager.getJTAEnvironmentBean().setOrphanSafetyInterval(1);
    }

    private Narayana() {}

    static TransactionManager transactionManager() {
        return jtaPropertyManager.getJTAEnvironmentBean().getTransactionManager();
    }

    /** Whether the object store holds a decision to commit that some branch has yet to carry out. */
    static boolean hasLogged(Uid transaction) throws ObjectStoreException {
        int state = StoreManager.getRecoveryStore().currentState(transaction, new AtomicAction(transaction).type());
        return state == StateStatus.OS_COMMITTED;
    }

    /** Runs one recovery scan, which asks this broker for its prepared branches. */
    static void recover(XAConnectionFactory broker) {
        RecoveryManager manager = RecoveryManager.manager(RecoveryManager.DIRECT_MANAGEMENT);
        XARecoveryModule module = XARecoveryModule.getRegisteredXARecoveryModule();
        JmsXAResourceRecoveryHelper helper = new JmsXAResourceRecoveryHelper(broker);
        module.addXAResourceRecoveryHelper(helper);
        try {
            manager.scan();
        } finally {
            module.removeXAResourceRecoveryHelper(helper);
        }
    }

    /** It lies among the brokers' directories, which the next run deletes. */
    private static Path temporaryDirectory() {
        try {
            Path parent = Files.createDirectories(Path.of(System.getProperty("brokers.directory")));
            return Files.createTempDirectory(parent, "narayana-");
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
