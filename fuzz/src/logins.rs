//! Bearer tokens and their keys, stored passwords, and the names, filters and replies of LDAP.

use ferrymq_login::{Cipher, User, UserSource, ldap};

use crate::{Target, owned};

/// The first byte picks what the rest is.
pub const LOGIN: Target = Target {
    name: "login",
    run,
    seeds: || {
        owned(&[
            "m-41e444c3ed07d6dd",
            "dAcWa4DhBDK5fJCouPXTtbHkuXMI8B116oNM0EnhiccA=",
            "aOT6PAE6mhoqBaxrQ78iFVWAM/qisiKIJTHeBU1oarDtCgJMZiA3fJhjvwJNQmVtcdMhUXzpYaRSAprfVTrwpEA==",
            "hENC(1024:00FF:000102030405060708090A0B0C0D0E0F)",
            "h$argon2id$v=19$m=8,t=1,p=1$c2FsdHNhbHQ$AAECAwQFBgcICQoLDA0ODw",
            "ncn=a\\2c b,uid=\"c\", ou=users",
            "f(&(objectClass=person)(!(member=uid={1},ou=a))(cn={0}*))",
            "r\x02\x01\x01\x64\x13\x04\x04cn=a\x30\x0b\x30\x09\x04\x02cn\x31\x03\x04\x01a",
            // {"alg":"HS256","kid":"k"} and {"iss":"i","aud":["a"],"sub":"s","exp":99,"scope":"x y"}
            "teyJhbGciOiJIUzI1NiIsImtpZCI6ImsifQ.\
             eyJpc3MiOiJpIiwiYXVkIjpbImEiXSwic3ViIjoicyIsImV4cCI6OTksInNjb3BlIjoieCB5In0.AAAA \
             {\"keys\":[{\"kty\":\"oct\",\"kid\":\"k\",\"k\":\"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\"},\
             {\"kty\":\"EC\",\"crv\":\"P-256\",\"x\":\"AA\",\"y\":\"AA\"},{\"kty\":\"RSA\",\"n\":\"AA\",\"e\":\"AQAB\"}],\
             \"iss\":\"i\",\"aud\":\"a\",\"sub\":\"s\",\"nbf\":1.5,\"exp\":1e9,\"a\":{\"b\":{\"roles\":[\"r\"]}}}",
        ])
    },
};

fn run(input: &[u8]) -> bool {
    let Some((kind, rest)) = input.split_first() else { return false };
    let text = String::from_utf8_lossy(rest);
    let jasypt = |it: &str| Cipher::Jasypt { algorithm: it.into(), key: Some("activemq".into()) };
    match kind {
        b'm' => Cipher::Mask { key: Some("clusterpassword".into()) }.decrypt(&text).is_ok(),
        b'd' => jasypt(Cipher::USUAL_JASYPT_ALGORITHM).decrypt(&text).is_ok(),
        b'a' => jasypt("PBEWithHmacSHA256AndAES_256").decrypt(&text).is_ok(),
        b'h' => {
            let user = User { name: "u".into(), password: (*text).into(), roles: Vec::new() };
            UserSource::Listed(vec![user]).check().is_ok()
        }
        b'n' => ldap::Dn::parse(&text).is_some(),
        b'f' => ldap::Filter::parse(&text, 2).is_ok(),
        b'r' => ldap::read_as_reply(rest),
        _ => ferrymq_login::read_as_token_or_keys(rest),
    }
}
