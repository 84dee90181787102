//! A certificate authority for tests, which writes PEM files into a directory of its own.

use std::fs;

use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, CertifiedIssuer,
    DistinguishedName, DnType, IsCa, KeyIdMethod, KeyPair, RevokedCertParams, date_time_ymd,
};
use tempfile::TempDir;

pub struct Authority {
    directory: TempDir,
    issuer: CertifiedIssuer<'static, KeyPair>,
}

/// The name is its common name and its serial number.
pub fn request(name: &str, hosts: &[&str]) -> CertificateParams {
    let hosts: Vec<String> = hosts.iter().map(|it| it.to_string()).collect();
    let mut request = CertificateParams::new(hosts).unwrap();
    request.distinguished_name = DistinguishedName::new();
    request.distinguished_name.push(DnType::CommonName, name);
    request.serial_number = Some(name.as_bytes().to_vec().into());
    request
}

impl Authority {
    /// Writes `ca.pem`, and `broker.pem` for `localhost`.
    pub fn new(name: &str) -> Self {
        let mut own = request(name, &[]);
        own.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let issuer = CertifiedIssuer::self_signed(own, KeyPair::generate().unwrap()).unwrap();
        let authority = Self { directory: TempDir::new().unwrap(), issuer };
        authority.write("ca.pem", authority.issuer.pem());
        authority.issue("broker.pem", request("broker", &["localhost"]));
        authority
    }

    pub fn path(&self, file: &str) -> String {
        self.directory.path().join(file).display().to_string()
    }

    /// Replaces a file in one step, and gives its path.
    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) -> String {
        fs::write(self.path("new"), content).unwrap();
        fs::rename(self.path("new"), self.path(file)).unwrap();
        self.path(file)
    }

    /// Writes a new key with its certificate.
    pub fn issue(&self, file: &str, request: CertificateParams) -> String {
        let key = KeyPair::generate().unwrap();
        self.write(
            file,
            key.serialize_pem() + &request.signed_by(&key, &self.issuer).unwrap().pem(),
        )
    }

    /// Writes `crl.pem`.
    pub fn revoke(&self, names: &[&str], until_year: i32) -> String {
        let revoked = |name: &&str| RevokedCertParams {
            serial_number: name.as_bytes().to_vec().into(),
            revocation_time: date_time_ymd(2000, 1, 1),
            reason_code: None,
            invalidity_date: None,
        };
        let list = CertificateRevocationListParams {
            this_update: date_time_ymd(2000, 1, 1),
            next_update: date_time_ymd(until_year, 1, 1),
            crl_number: 1.into(),
            issuing_distribution_point: None,
            revoked_certs: names.iter().map(revoked).collect(),
            key_identifier_method: KeyIdMethod::Sha256,
        };
        self.write("crl.pem", list.signed_by(&self.issuer).unwrap().pem().unwrap())
    }
}
