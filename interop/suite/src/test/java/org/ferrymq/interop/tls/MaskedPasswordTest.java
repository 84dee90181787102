package org.ferrymq.interop.tls;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLSocket;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.broker.CoreElements;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnClassic;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The stores' password, as the codec of Artemis 2.57 has masked it. */
@NotOnClassic
class MaskedPasswordTest extends JmsTest {
    @ParameterizedTest
    @CsvSource({
        "ENC(-2531139d852d4e0b2fdfb4671f0b49b0), ''",
        "-26006f1ef90b442cdadd1484fa84c31d, <mask-password>true</mask-password><password-codec>"
            + "org.apache.activemq.artemis.utils.DefaultSensitiveStringCodec;key=own key</password-codec>"})
    void anAcceptorOpensItsStores(String masked, String settings) throws Exception {
        Keys.make();
        Connector acceptor = Connector.onFreePort("tls", "tcp", "sslEnabled=true", "needClientAuth=true",
            "keyStorePath=" + Keys.path("broker.p12"), "keyStorePassword=" + masked,
            "trustStorePath=" + Keys.path(Keys.TRUST), "trustStorePassword=" + masked);
        String elements = settings + "<security-enabled>false</security-enabled>";
        startBroker(new CoreElements(List.of(acceptor), elements, Map.of()));
        try (SSLSocket socket = Keys.open("app", acceptor.port())) {
            socket.startHandshake();
            assertEquals(Keys.certificate("broker"), socket.getSession().getPeerCertificates()[0]);
        }
    }
}
