//! Nothing is fetched while a configuration is read.

use ferrymq_login::UserSource;

use super::*;

fn jwt(keys: &str) -> Case {
    toml(&format!("[[login]]\ntype = 'jwt'\n[login.jwt]\nissuer = 'idp'\naudience = 'mq'\n{keys}"))
}

fn oidc(login_config: &'static [(&'static str, &'static str)]) -> Case {
    let plugins = "<plugins><jaasAuthenticationPlugin configuration='d'/></plugins>";
    Case { neighbours: login_config, ..broker("", plugins) }
}

fn source(case: Case) -> UserSource {
    loaded(case).config.security.unwrap().login.modules.remove(0).source
}

#[test]
fn what_cannot_verify_a_token_is_refused() {
    check(jwt("secret = 'hunter2'"), &["refused … the secret for tokens has under 32 bytes"]);
    check(jwt(""), &["refused … `idp` is no https:// URL"]);
    check(jwt("keys_url = 'https://a:port/k'"), &["refused … is no https:// URL"]);
    check(jwt("keys_url = 'http://a.example/k'"), &["warning … come by plain HTTP"]);
    check(jwt("keys_url = 'http://[::1]:1/k'"), &[]);
    check(jwt("keys_file = 'gone'"), &["refused … cannot read ROOT/gone"]);
    check(Case { other_files: &["k"], ..jwt("keys_file = 'k'") }, &["refused … has no key for"]);
    let secret = format!("secret = '{}'", "s".repeat(32));
    check(jwt(&secret), &[]);
    check(jwt(&format!("{secret}\ntimeout_ms = 1")), &["refused … cannot be set together"]);
    check(toml("[[login]]\ntype = 'jwt'"), &["refused … has no [login.jwt]"]);
    let for_anyone = "[[login]]\ntype = 'jwt'\njwt.issuer = 'http://localhost'";
    check(toml(for_anyone), &["refused … has no `audience`"]);
}

#[test]
fn artemiss_module_means_the_same_as_the_native_one() {
    let module = oidc(&[(
        "conf/login.config",
        r#"d { org.apache.activemq.artemis.spi.core.security.jaas.OIDCLoginModule sufficient
            provider="http://localhost:1/r" identityPaths="name, sub" rolesPaths="a.b,scope"
            roleMapping="x=y, v = w" maxClockSkew="5" cacheKeysSeconds="7" metadataRetrySeconds="2"
            httpTimeout="900" allowPlainJWT="false"; };"#,
    )]);
    let native = toml(
        "[[login]]\ntype = 'jwt'\n[login.jwt]\nissuer = 'http://localhost:1/r'\naudience = '*'
         user_claim = ['name', 'sub']\nroles_claim = ['a.b', 'scope']\nclock_skew_ms = 5000
         role_mapping = ['x=y', 'v=w']\nrequired_claims = ['aud', 'sub', 'azp']
         refresh_period_ms = 7000\nretry_pause_ms = 2000\ntimeout_ms = 900",
    );
    assert_eq!(source(module), source(native));

    let unsigned = oidc(&[(
        "conf/login.config",
        "d { org.apache.activemq.artemis.spi.core.security.jaas.OIDCLoginModule required
             allowPlainJWT=true; };",
    )]);
    check(unsigned, &["refused … names no `provider`", "refused … let anyone write a token"]);
}
