//! Knows each product's configuration and command line.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use test_databases::DatabaseServer;

use super::brokers::{Broker, Journal, Product};
use super::java::JavaProject;
use crate::command::{Run, tethered};

/// The JVM flags of each product's own start script, without those for its web console.
const CLASSIC_FLAGS: &[&str] = &["-Xms64M", "-Xmx2G", "-XX:+ExitOnOutOfMemoryError"];
const ARTEMIS_FLAGS: &[&str] = &[
    "-Xms512M",
    "-Xmx2G",
    "-XX:+UseG1GC",
    "-XX:+UseStringDeduplication",
    "-XX:AutoBoxCacheMax=20000",
    "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
];

/// What the brokers are started from.
pub struct Installation<'a> {
    pub java: JavaProject<'a>,
    pub ferrymq: Option<PathBuf>,
    pub libaio: Option<PathBuf>,
    /// Holds every broker's data, so that all use the same disk.
    pub scratch: PathBuf,
    /// Each broker gets a database on it.
    pub postgres: OnceCell<DatabaseServer>,
}

/// Which cases a broker is configured for.
#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    Throughput,
    /// With a scheduler, the cases' policies and, for a peer, limits.
    Backlog,
    /// FerryMQ with its admin port.
    Managed,
    Amqp,
    Stomp,
    /// Without persistence, like Mosquitto.
    Mqtt,
    /// With PostgreSQL as the store.
    Sql,
}

impl Profile {
    fn artemis_protocols(self) -> &'static str {
        if self == Self::Amqp { "protocols=AMQP" } else { "protocols=CORE" }
    }

    fn connector(self, port: u16) -> String {
        match self {
            Self::Amqp => format!("amqp://127.0.0.1:{port}"),
            Self::Stomp => format!("stomp://127.0.0.1:{port}"),
            Self::Mqtt => format!("mqtt://127.0.0.1:{port}"),
            _ => format!(
                "tcp://127.0.0.1:{port}?maximumConnections=1000&amp;wireFormat.maxFrameSize=10485760"
            ),
        }
    }
}

/// A broker that is ready to be started any number of times.
pub struct Launcher<'a> {
    pub broker: &'static Broker,
    /// Its version and store, for the report.
    pub description: String,
    pub installation: &'a Installation<'a>,
    configuration_template: String,
}

impl<'a> Launcher<'a> {
    pub fn prepare(broker: &'static Broker, installation: &'a Installation<'a>) -> Result<Self> {
        let java = &installation.java;
        let template = |path| installation.template(path);
        let classic_client = format!("Classic client {}", java.version("load", "activemq-client")?);
        let (description, configuration_template) = match broker.product {
            Product::FerryMq => {
                let version = installation.ferrymq()?.arg("--version").read()?;
                (format!("{version}; {classic_client}"), template("classic/activemq.xml")?)
            }
            Product::Classic => {
                let version = java.version("classic", "activemq-broker")?;
                (format!("{version}, KahaDB; {classic_client}"), template("classic/activemq.xml")?)
            }
            Product::Artemis(journal) => {
                let version = java.version("artemis", "artemis-server")?;
                let timeout = installation.buffer_timeout_nanos(journal)?;
                let kind = journal.kind;
                (
                    format!("{version}, {kind}, journal-buffer-timeout {timeout} ns; Core client"),
                    template("artemis/broker.xml")?
                        .replace("@journal-type@", kind)
                        .replace("@journal-buffer-timeout@", &timeout.to_string()),
                )
            }
        };
        Ok(Self { broker, description, installation, configuration_template })
    }

    /// Writes the configuration into `directory` and returns the command that starts the broker.
    pub fn command(&self, directory: &Path, port: u16, profile: Profile) -> Result<Command> {
        let data = directory.join("data");
        fs::create_dir_all(&data)?;
        let is_artemis = matches!(self.broker.product, Product::Artemis(_));
        let file = directory.join(if is_artemis { "broker.xml" } else { "activemq.xml" });
        let configuration = self
            .template_for(profile)?
            .replace("<!-- @additions@ -->", &self.additions(profile)?)
            .replace("@scheduler@", &(profile == Profile::Backlog).to_string())
            .replace("@persistent@", &(profile != Profile::Mqtt).to_string())
            .replace("@connector@", &profile.connector(port))
            .replace("protocols=CORE", profile.artemis_protocols())
            .replace("@port@", &port.to_string())
            .replace("@data@", &data.to_string_lossy().replace('&', "&amp;"));
        fs::write(&file, configuration)?;

        let mut command;
        match self.broker.product {
            Product::FerryMq => {
                command = self.installation.ferrymq()?;
                command.args(["run", "--config"]).arg(file).arg("--data").arg(data);
                let admin = if profile == Profile::Managed { "127.0.0.1:0" } else { "off" };
                command.args(["--admin", admin]).env("FERRYMQ_ADMIN_PASSWORD", "bench");
            }
            Product::Classic => {
                command = self.installation.java.java("classic")?;
                command.args(CLASSIC_FLAGS).arg("org.ferrymq.bench.classic.ClassicMain").arg(file);
            }
            Product::Artemis(journal) => {
                command = self.installation.artemis("ArtemisMain")?;
                command.arg(file).arg(journal.kind);
            }
        }
        command.current_dir(directory);
        Ok(command)
    }

    fn template_for(&self, profile: Profile) -> Result<String> {
        let (template, installation) = (self.configuration_template.clone(), self.installation);
        if profile != Profile::Sql {
            return Ok(template);
        }
        let start = || DatabaseServer::start(test_databases::Product::Postgres);
        let server = installation.postgres.get_or_init(start);
        let bean = installation.template("classic/jdbc-data-source.xml")?;
        let bean = bean.replace("@database@", &server.url(&server.create_database()));
        let store = installation.template("classic/jdbc-store.xml")?;
        let template = template.replace(r#"<kahaDB directory="@data@/kahadb"/>"#, &store);
        Ok(template.replace("</beans>", &(bean + "</beans>")))
    }

    fn additions(&self, profile: Profile) -> Result<String> {
        let files: &[&str] = match (profile, self.broker.product) {
            _ if profile != Profile::Backlog => &[],
            (_, Product::FerryMq) => &["classic/backlog-policies.xml"],
            (_, Product::Classic) => {
                &["classic/backlog-policies.xml", "classic/backlog-limits.xml"]
            }
            (_, Product::Artemis(_)) => &["artemis/backlog-limits.xml"],
        };
        files.iter().map(|file| self.installation.template(file)).collect()
    }
}

impl Installation<'_> {
    fn template(&self, path: &str) -> Result<String> {
        fs::read_to_string(self.java.directory.join(path))
            .with_context(|| format!("cannot read bench/{path}"))
    }

    fn ferrymq(&self) -> Result<Command> {
        Ok(tethered(self.ferrymq.as_ref().context("FerryMQ has not been built")?))
    }

    fn artemis(&self, class: &str) -> Result<Command> {
        let platform = format!("native/lib/linux-{}", std::env::consts::ARCH);
        let binding = self.java.output("artemis").join(platform);
        let mut command = self.java.java("artemis")?;
        command.args(ARTEMIS_FLAGS).arg(format!("-Djava.library.path={}", binding.display()));
        command.arg(format!("org.ferrymq.bench.artemis.{class}"));

        // The binding asks for libaio.so.1, wherever and under whatever name it was installed.
        if let Some(libaio) = &self.libaio {
            let link = self.scratch.join("libaio.so.1");
            if !link.exists() {
                std::os::unix::fs::symlink(libaio, link)?;
            }
            command.env("LD_LIBRARY_PATH", &self.scratch);
        }
        Ok(command)
    }

    fn buffer_timeout_nanos(&self, journal: Journal) -> Result<u64> {
        if let Some(nanos) = journal.buffer_timeout_nanos {
            return Ok(nanos);
        }
        let mut calibration = self.artemis("JournalCalibration")?;
        let printed = calibration.arg(&self.scratch).arg(journal.kind).read()?;
        printed.parse().with_context(|| format!("Artemis's calibration printed '{printed}'"))
    }
}
