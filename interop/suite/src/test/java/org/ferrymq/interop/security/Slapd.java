package org.ferrymq.interop.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Hashtable;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.naming.Context;
import javax.naming.NamingException;
import javax.naming.directory.BasicAttributes;
import javax.naming.directory.DirContext;
import javax.naming.directory.InitialDirContext;
import org.ferrymq.interop.broker.ChildProcess;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Ports;
import org.ferrymq.interop.tls.Keys;

/** Debian's OpenLDAP server on loopback, with the users and rights of the table. */
final class Slapd {
    static final String MIA = "uid=mia,ou=people,o=shop";
    static final String OTTO = "uid=otto,ou=people,o=shop";
    static final String ROOT = "cn=root,o=shop";
    static final String ROOT_PASSWORD = "a longer secret value";

    private static final String MEMBERS = role("members");
    private static final String[] EVERYONE = {MEMBERS, role("outsiders"), role("guests")};
    private static Slapd shared;

    final String url = "ldap://127.0.0.1:" + Ports.free();
    final String secureUrl = "ldaps://127.0.0.1:" + Ports.free();

    private final Path directory;
    private ChildProcess process;

    Slapd() throws Exception {
        Path parent = Files.createDirectories(Path.of(System.getProperty("brokers.directory")));
        directory = Files.createTempDirectory(parent, "slapd");
        Keys.make();
        Files.writeString(directory.resolve("server.pem"), Keys.pem("broker"));
        // Like Active Directory, it takes a name with an empty password for an anonymous bind.
        Files.writeString(directory.resolve("slapd.conf"), """
            include /etc/ldap/schema/core.schema
            include /etc/ldap/schema/cosine.schema
            include /etc/ldap/schema/inetorgperson.schema
            modulepath /usr/lib/ldap
            moduleload back_mdb
            allow bind_anon_dn
            TLSCertificateFile server.pem
            TLSCertificateKeyFile server.pem
            database mdb
            directory .
            dbnosync
            suffix o=shop
            rootdn %s
            rootpw "%s"
            access to attrs=userPassword by anonymous auth
            access to * by dn.exact=uid=broker,o=shop read by self read by * search
            """.formatted(ROOT, ROOT_PASSWORD));
        Files.writeString(directory.resolve("entries.ldif"), people() + patterns() + names());
        ChildProcess load = run("/usr/sbin/slapadd", "-f", "slapd.conf", "-l", "entries.ldif");
        assertEquals(0, load.awaitExit(), load::output);
        start();
    }

    /** For the tests that change nothing. */
    static synchronized Slapd shared() throws Exception {
        if (shared == null) {
            shared = new Slapd();
        }
        return shared;
    }

    static String role(String name) {
        return "cn=" + name + ",ou=roles,o=shop";
    }

    void start() throws Exception {
        process = run("/usr/sbin/slapd", "-d", "none", "-f", "slapd.conf", "-h", url + " " + secureUrl);
        Await.until("slapd answers", () -> {
            assertTrue(process.isAlive(), process::output);
            try {
                asRoot().close();
                return true;
            } catch (NamingException notYet) {
                return false;
            }
        });
    }

    void stop() throws Exception {
        process.kill();
    }

    /** Makes it the only member of a role or a permission. */
    void setMember(String dn, String member) throws Exception {
        DirContext context = asRoot();
        context.modifyAttributes(dn, DirContext.REPLACE_ATTRIBUTE, new BasicAttributes("member", member));
        context.close();
    }

    void remove(String dn) throws Exception {
        DirContext context = asRoot();
        context.destroySubcontext(dn);
        context.close();
    }

    private DirContext asRoot() throws NamingException {
        return new InitialDirContext(new Hashtable<>(Map.of(
            Context.INITIAL_CONTEXT_FACTORY, "com.sun.jndi.ldap.LdapCtxFactory", Context.PROVIDER_URL, url,
            Context.SECURITY_PRINCIPAL, ROOT, Context.SECURITY_CREDENTIALS, ROOT_PASSWORD)));
    }

    private ChildProcess run(String... command) throws Exception {
        return new ChildProcess(List.of(command), directory.resolve("slapd.log"));
    }

    /** Mia is a member only by way of the staff, and the two roles form a circle. */
    private static String people() {
        return entry("o=shop", "organization") + unit("ou=people,o=shop") + unit("ou=roles,o=shop")
            + person("uid=broker,o=shop", "secret") + person(MIA, Visitor.MEMBER.password)
            + person(OTTO, Visitor.OUTSIDER.password, "seeAlso: " + role("outsiders"))
            + person("uid=app,ou=people,o=shop", "unused", "seeAlso: " + MEMBERS)
            + group(role("staff"), MIA, MEMBERS) + group(MEMBERS, role("staff"))
            + group(role("outsiders"), OTTO) + group(role("guests"), ROOT);
    }

    /** For Classic's cached map and Artemis's plugin. The last two are for the temporary queues of each. */
    private static String patterns() {
        StringBuilder all = new StringBuilder(unit("ou=rights,o=shop"));
        String[] members = {MEMBERS};
        for (String kind : List.of("ou=Queue,ou=rights,o=shop", "ou=Topic,ou=rights,o=shop")) {
            all.append(unit(kind)).append(destination("cn=members.$," + kind, members, EVERYONE))
                .append(destination("cn=lobby.$," + kind, new String[] {MEMBERS, role("guests")}, EVERYONE))
                .append(destination("cn=fixed.$," + kind, EVERYONE, members))
                .append(destination("cn=ottos.$," + kind, new String[] {OTTO}, EVERYONE));
        }
        return all + destination("cn=ActiveMQ.Advisory.$,ou=Topic,ou=rights,o=shop", EVERYONE, EVERYONE)
            + destination("cn=Temp,ou=rights,o=shop", members, members)
            + unit("ou=Artemis,ou=rights,o=shop") + destination("cn=$,ou=Artemis,ou=rights,o=shop", members, members);
    }

    /** For Classic's other map. */
    private static String names() {
        String[] members = {MEMBERS};
        return unit("ou=names,o=shop") + destination("cn=orders,ou=names,o=shop", members, EVERYONE)
            + destination("cn=all.*,ou=names,o=shop", EVERYONE, EVERYONE)
            + destination("cn=advisories,o=shop", EVERYONE, EVERYONE);
    }

    private static String destination(String dn, String[] users, String[] creators) {
        return entry(dn, "applicationProcess") + group("cn=read," + dn, users) + group("cn=write," + dn, users)
            + group("cn=admin," + dn, creators);
    }

    private static String person(String dn, String password, String... lines) {
        String stored = "userPassword:: " + Base64.getEncoder().encodeToString(password.getBytes(UTF_8));
        return entry(dn, "inetOrgPerson", Stream.concat(Stream.of("cn: x", "sn: x", stored), Stream.of(lines))
            .toArray(String[]::new));
    }

    private static String group(String dn, String... members) {
        return entry(dn, "groupOfNames", Stream.of(members).map(each -> "member: " + each).toArray(String[]::new));
    }

    private static String unit(String dn) {
        return entry(dn, "organizationalUnit");
    }

    private static String entry(String dn, String objectClass, String... lines) {
        String naming = dn.split(",")[0].replace("=", ": ");
        return Stream.concat(Stream.of("dn: " + dn, "objectClass: " + objectClass, naming), Stream.of(lines))
            .collect(Collectors.joining("\n", "", "\n\n"));
    }
}
