package org.ferrymq.interop.security;

import static org.ferrymq.interop.security.Visitor.MEMBER;
import static org.ferrymq.interop.security.Visitor.OUTSIDER;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.broker.TomlConfig;
import org.ferrymq.interop.stomp.Frame;
import org.ferrymq.interop.stomp.StompClient;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.Ports;
import org.ferrymq.interop.tls.Keys;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Odd logins, changes in the directory, and its outages. They use STOMP, so one run of the suite is enough. */
@FerryMqOnly
@ClassicClientOnly
class LdapTest extends JmsTest {
    private static final String QUEUE = "destination:/queue/members.a";

    private final Connector stomp = Connector.onFreePort("stomp", "stomp");
    private final List<StompClient> clients = new ArrayList<>();
    private Slapd slapd;
    private Broker secured;

    @BeforeEach
    void startServer() throws Exception {
        slapd = new Slapd();
    }

    @AfterEach
    void stopServer() throws Exception {
        slapd.stop();
        for (StompClient client : clients) {
            client.close();
        }
    }

    private void start(String serverKeys) throws Exception {
        start("", serverKeys);
    }

    /** The user `local` comes last, and is a member. The user `app` comes first, and has no role of its own. */
    private void start(String loginKeys, String serverKeys) throws Exception {
        String server = "bind_dn = 'uid=broker,o=shop'\nbind_password = 'secret'\nrefresh_ms = 100\n" + serverKeys;
        secured = startBroker(new TomlConfig("""
            [[listener]]
            uri = "%s"
            [[login]]
            type = "users"
            control = "optional"
            user = [{ name = "app", password = "own" }]
            [[login]]
            type = "ldap"
            user_base = "o=shop"
            user_filter = "(uid={0})"
            user_subtree = true
            role_base = "ou=roles,o=shop"
            role_filter = "(member={0})"
            role_attribute = "cn"
            nested_role_filter = "(member={0})"
            %s
            [login.server]
            %s
            [[login]]
            type = "users"
            user = [{ name = "local", password = "own", roles = ["members"] }]
            [rights.ldap]
            queue_base = "ou=Queue,ou=rights,o=shop"
            look_up_members = true
            [rights.ldap.server]
            %3$s""".formatted(stomp.url(), loginKeys, server)));
    }

    private String url() {
        return "url = '" + slapd.url + "'\n";
    }

    private Frame logIn(String user, String password) throws Exception {
        clients.add(new StompClient(stomp.port()));
        last().write("CONNECT", new byte[0], "accept-version:1.1", "login:" + user, "passcode:" + password);
        return last().read();
    }

    private StompClient last() {
        return clients.get(clients.size() - 1);
    }

    private StompClient connected(String user, String password) throws Exception {
        assertEquals("CONNECTED", logIn(user, password).command(), secured::logTail);
        return last();
    }

    private StompClient consumingMember() throws Exception {
        StompClient client = connected(MEMBER.user, MEMBER.password);
        assertEquals("RECEIPT", client.ask("SUBSCRIBE", new byte[0], QUEUE, "id:s").command(), secured::logTail);
        return client;
    }

    private static boolean maySend(StompClient client) throws Exception {
        return client.ask("SEND", new byte[0], "destination:/queue/members.b").command().equals("RECEIPT");
    }

    private static void assertEnds(StompClient client, String cause) throws Exception {
        Frame error = client.read();
        assertTrue(error.header("message").contains(cause), error::toString);
    }

    private void awaitLog(String text) throws Exception {
        Await.until("the log has: " + text, () -> secured.process().output().contains(text));
    }

    @Test
    void everyOddLoginIsRefusedAlike() throws Exception {
        start(url());
        String refusal = logIn(MEMBER.user, "guess").header("message");
        assertTrue(refusal.contains("password is invalid"), refusal);
        assertEquals(refusal, logIn(MEMBER.user, "").header("message"));
        for (String name : List.of("nobody", "m*", "*", "mia)(uid=mia", "\\\\6dia", "{0}")) {
            assertEquals(refusal, logIn(name, MEMBER.password).header("message"), name);
        }
        assertFalse(secured.process().output().matches("(?s).*(guess|secret|has failed).*"), secured::logTail);
    }

    @Test
    void aUserGoesByTheDirectorysSpelling() throws Exception {
        start(url());
        Frame denial = connected("MIA", MEMBER.password).ask("SEND", new byte[0], "destination:/queue/ottos.a");
        assertTrue(denial.header("message").contains("the user 'mia'"), denial::toString);
    }

    @Test
    void itLendsRolesToTheUserOfAnEarlierModule() throws Exception {
        start("check_password = false\nlend_roles = true\nuser_role_attribute = 'seeAlso'\nuser_role_part = 'cn'",
            url());
        assertEquals("ERROR", logIn("app", "unused").command());
        StompClient app = connected("app", "own");
        assertEquals("RECEIPT", app.ask("SUBSCRIBE", new byte[0], QUEUE, "id:s").command());
        slapd.remove("uid=app,ou=people,o=shop");
        assertEnds(app, "not authorized");
    }

    @Test
    void aLostRoleALostRightAndARemovalEachReachOpenConnections() throws Exception {
        start(url());
        StompClient outsider = connected(OUTSIDER.user, OUTSIDER.password);
        StompClient member = consumingMember();
        slapd.setMember(Slapd.role("members"), Slapd.OTTO);
        assertEnds(member, "not authorized");

        StompClient promoted = connected(OUTSIDER.user, OUTSIDER.password);
        assertEquals("RECEIPT", promoted.ask("SUBSCRIBE", new byte[0], QUEUE, "id:s").command());
        slapd.setMember("cn=read,cn=members.$,ou=Queue,ou=rights,o=shop", Slapd.MIA);
        assertEnds(promoted, "not authorized");

        assertTrue(maySend(outsider));
        slapd.remove(Slapd.OTTO);
        assertEnds(outsider, "no longer valid");
    }

    @Test
    void anOutageRefusesLoginsAndKeepsConnections() throws Exception {
        start(url());
        StompClient member = consumingMember();
        slapd.stop();
        awaitLog("cannot be reached, so its users cannot log in: " + slapd.url);
        awaitLog("the rights in LDAP cannot be read, and stay as they were");
        assertEquals("ERROR", logIn(OUTSIDER.user, OUTSIDER.password).command());
        assertTrue(maySend(connected("local", "own")));
        secured.process().signal("HUP");
        awaitLog("the configuration is not reloaded");
        assertTrue(maySend(member));

        slapd.start();
        awaitLog("the LDAP server answers again");
        connected(OUTSIDER.user, OUTSIDER.password);
        assertTrue(maySend(member));
    }

    @Test
    void aReloadKeepsConnectionsAndGoesOnWatchingThem() throws Exception {
        start(url());
        StompClient member = consumingMember();
        var file = secured.directory().resolve("ferrymq.toml");
        Files.writeString(file, Files.readString(file).replace("refresh_ms = 100", "refresh_ms = 150"));
        secured.process().signal("HUP");
        awaitLog("reloaded the configuration");
        assertTrue(maySend(member));
        slapd.remove(Slapd.MIA);
        assertEnds(member, "no longer valid");
    }

    @Test
    void aLongOutageEndsWhatLdapHasGranted() throws Exception {
        start(url() + "outage_limit_ms = 300");
        StompClient member = connected(MEMBER.user, MEMBER.password);
        StompClient local = connected("local", "own");
        assertEquals("RECEIPT", local.ask("SUBSCRIBE", new byte[0], QUEUE, "id:s").command());
        slapd.stop();
        assertEnds(member, "no longer valid");
        assertEnds(local, "not authorized");
    }

    @Test
    void nothingIsGrantedUntilTheRightsHaveBeenRead() throws Exception {
        slapd.stop();
        start(url());
        awaitLog("the rights in LDAP cannot be read, and are denied to all");
        assertFalse(maySend(connected("local", "own")));
        slapd.start();
        awaitLog("rules from LDAP");
        Await.until("it may send", () -> maySend(connected("local", "own")));
    }

    @Test
    void theNextServerIsTriedAndItsCertificateMustBeTrusted() throws Exception {
        String urls = "url = ['ldap://127.0.0.1:" + Ports.free() + "', '" + slapd.secureUrl + "']\n";
        start(urls + "tls = { trust_store = '%s', trust_store_password = '%s' }"
            .formatted(Keys.path(Keys.TRUST), Keys.PASSWORD));
        consumingMember();
        secured.stop();

        start(urls);
        assertEquals("ERROR", logIn(MEMBER.user, MEMBER.password).command());
        awaitLog("certificate");
    }
}
