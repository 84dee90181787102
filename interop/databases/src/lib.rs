//! A PostgreSQL or MariaDB server on loopback, in a temporary directory, which cannot outlive this
//! process. `database.sh` knows the programs. Every failure is a panic.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub const USER: &str = "ferrymq";
pub const PASSWORD: &str = "secret";
/// The one that is there from the start.
pub const DATABASE: &str = "ferrymq";

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/database.sh");
const START_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Product {
    Postgres,
    MariaDb,
}

pub struct DatabaseServer {
    pub product: Product,
    pub port: u16,
    directory: TempDir,
    /// The server, and what ends it when its own input closes.
    processes: Option<(Child, Child)>,
    database_count: AtomicU32,
}

impl DatabaseServer {
    pub fn start(product: Product) -> Self {
        Self::start_with_files(product, &[])
    }

    /// It offers TLS with these, which are PEM.
    pub fn start_with_tls(product: Product, certificate: &str, key: &str) -> Self {
        Self::start_with_files(product, &[("server.pem", certificate), ("server.key", key)])
    }

    fn start_with_files(product: Product, files: &[(&str, &str)]) -> Self {
        let directory = tempfile::tempdir().expect("there is a temporary directory");
        for (name, text) in files {
            fs::write(directory.path().join(name), text).expect("the directory is writable");
        }
        let address = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
        let port = address.expect("a port is free").port();
        let mut server =
            Self { product, port, directory, processes: None, database_count: AtomicU32::new(0) };
        server.resume();
        server
    }

    /// Starts it again on the same port, and waits until it answers.
    pub fn resume(&mut self) {
        let log_file = self.directory.path().join("log");
        let log = File::create(&log_file).expect("the directory is writable");
        let mut command = self.script("serve");
        command.arg(self.directory.path()).stdin(Stdio::null());
        command.stdout(log.try_clone().expect("a file can be shared")).stderr(log);
        let server = command.spawn().expect("the script runs");
        let watch = format!("trap '' INT; read -r _; {}", self.kill_command(&server));
        let watchdog = Command::new("sh").args(["-c", &watch]).stdin(Stdio::piped()).spawn();
        self.processes = Some((server, watchdog.expect("there is a shell")));

        let started = Instant::now();
        while self.try_sql(DATABASE, "SELECT 1").is_err() {
            let exit = self.processes.as_mut().and_then(|(server, _)| server.try_wait().ok()?);
            let log = fs::read_to_string(&log_file).unwrap_or_default();
            assert!(exit.is_none() && started.elapsed() < START_LIMIT, "no server started:\n{log}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Ends it without a shutdown, so that the next start recovers from its log.
    pub fn crash(&mut self) {
        if let Some((mut server, mut watchdog)) = self.processes.take() {
            // Waiting closes its input.
            let _ = (watchdog.wait(), server.wait());
        }
    }

    /// Makes an empty database, and returns its name.
    pub fn create_database(&self) -> String {
        let name = format!("{DATABASE}_{}", self.database_count.fetch_add(1, Ordering::Relaxed));
        self.sql(DATABASE, &format!("CREATE DATABASE {name}"));
        name
    }

    /// Without the user and the password. With `jdbc:` in front, it is the one for JDBC.
    pub fn url(&self, database: &str) -> String {
        let scheme = if self.product == Product::Postgres { "postgresql" } else { "mariadb" };
        format!("{scheme}://127.0.0.1:{}/{database}", self.port)
    }

    /// Returns the rows as lines, with tabs between the columns.
    pub fn sql(&self, database: &str, statements: &str) -> String {
        self.try_sql(database, statements).unwrap_or_else(|error| panic!("{statements}: {error}"))
    }

    pub fn try_sql(&self, database: &str, statements: &str) -> Result<String, String> {
        let mut session = self.session(database);
        // A client that cannot connect does not read it.
        let _ = session.stdin.take().map(|mut input| input.write_all(statements.as_bytes()));
        let output = session.wait_with_output().expect("the client ends");
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    /// The command-line client, which ends when its input is closed.
    pub fn session(&self, database: &str) -> Child {
        let mut command = self.script("sql");
        command.arg(database).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().expect("the script runs")
    }

    fn script(&self, action: &str) -> Command {
        let engine = if self.product == Product::Postgres { "postgres" } else { "mariadb" };
        let mut command = Command::new(SCRIPT);
        command.args([action, engine, &self.port.to_string()]);
        command
    }

    /// SIGKILL would leave PostgreSQL's other processes running for a while.
    fn kill_command(&self, server: &Child) -> String {
        let signal = if self.product == Product::Postgres { "QUIT" } else { "KILL" };
        format!("kill -s {signal} {}", server.id())
    }
}

impl Drop for DatabaseServer {
    fn drop(&mut self) {
        self.crash();
    }
}
