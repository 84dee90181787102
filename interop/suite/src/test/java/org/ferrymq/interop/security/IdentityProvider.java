package org.ferrymq.interop.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.factories.DefaultJWSSignerFactory;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.Base64;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.ferrymq.interop.tls.Keys;

/** An OpenID Connect provider on loopback, under TLS. Nimbus makes its keys and tokens. */
final class IdentityProvider implements AutoCloseable {
    final List<JWK> published = new CopyOnWriteArrayList<>();

    private final HttpsServer server = HttpsServer.create(new InetSocketAddress("127.0.0.1", 0), 0);

    IdentityProvider() throws Exception {
        Keys.make();
        server.setHttpsConfigurator(new HttpsConfigurator(Keys.context("broker")));
        serve("/.well-known/openid-configuration",
            () -> "{\"issuer\": \"%s\", \"jwks_uri\": \"%1$s/keys\"}".formatted(issuer()));
        serve("/keys", () -> new JWKSet(published).toString());
        server.start();
    }

    String issuer() {
        return "https://127.0.0.1:" + server.getAddress().getPort();
    }

    JWTClaimsSet.Builder claims(String role) {
        return new JWTClaimsSet.Builder().issuer(issuer()).audience("broker").subject("mia").claim("azp", "till")
            .claim("realm", Map.of("roles", List.of(role))).expirationTime(Date.from(Instant.now().plusSeconds(600)));
    }

    static String sign(JWTClaimsSet.Builder claims, JWK key, String algorithmName) throws Exception {
        JWSAlgorithm algorithm = JWSAlgorithm.parse(algorithmName);
        SignedJWT token = new SignedJWT(new JWSHeader.Builder(algorithm).keyID(key.getKeyID()).build(), claims.build());
        token.sign(new DefaultJWSSignerFactory().createJWSSigner(key, algorithm));
        return token.serialize();
    }

    static String pem(String label, byte[] der) {
        return "-----BEGIN %s-----\n%s\n-----END %1$s-----\n"
            .formatted(label, Base64.getMimeEncoder().encodeToString(der));
    }

    @Override
    public void close() {
        server.stop(0);
    }

    private void serve(String path, Supplier<String> json) {
        server.createContext(path, exchange -> {
            try (exchange) {
                exchange.getResponseHeaders().set("Content-Type", "application/json");
                exchange.sendResponseHeaders(200, 0);
                exchange.getResponseBody().write(json.get().getBytes(UTF_8));
            }
        });
    }
}
