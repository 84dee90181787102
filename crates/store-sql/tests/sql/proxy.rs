//! Stands between the store and its database, and breaks the next commit.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;

/// A body that holds this is in the commit to be broken.
pub const SIGN: &[u8] = b"break here";
const SIGN_AS_DIGITS: &[u8] = b"627265616b2068657265";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Break {
    /// The server gets nothing of it.
    Before,
    /// The server gets its start.
    During,
    /// The server gets all of it, and the answer is lost.
    After,
    /// Likewise, but nobody hangs up.
    Silence,
    /// The store's side is cut, and the server's stays open without it.
    Withhold,
}

#[derive(Default)]
struct Plan {
    next: Option<Break>,
    withheld: Option<(TcpStream, Vec<u8>)>,
}

pub struct Proxy {
    pub port: u16,
    plan: Arc<Mutex<Plan>>,
}

impl Proxy {
    /// Its threads end with the process.
    pub fn to(server_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), plan: Arc::default() };
        let plan = Arc::clone(&proxy.plan);
        std::thread::spawn(move || {
            for store in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)) else { continue };
                let (plan, is_muted) = (Arc::clone(&plan), Arc::new(AtomicBool::new(false)));
                let back = (copy_of(&server), copy_of(&store), Arc::clone(&is_muted));
                std::thread::spawn(move || pass_answers(back.0, back.1, &back.2));
                std::thread::spawn(move || pass_requests(store, server, &plan, &is_muted));
            }
        });
        proxy
    }

    pub fn break_next(&self, how: Break) {
        self.plan.lock().next = Some(how);
    }

    pub fn has_broken(&self) -> bool {
        self.plan.lock().next.is_none()
    }

    /// Sends what was withheld, as a network may long after, and waits for the server's reaction.
    pub fn deliver_late(&self) {
        if let Some((mut server, request)) = self.plan.lock().withheld.take() {
            _ = server.write_all(&request);
            _ = server.shutdown(Shutdown::Write);
            _ = server.read_to_end(&mut Vec::new());
        }
    }
}

fn copy_of(stream: &TcpStream) -> TcpStream {
    stream.set_nodelay(true).unwrap();
    stream.try_clone().unwrap()
}

fn pass_answers(mut server: TcpStream, mut store: TcpStream, is_muted: &AtomicBool) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = server.read(&mut buffer) {
        if !is_muted.load(SeqCst) {
            _ = store.write_all(&buffer[..count]);
        }
    }
    _ = store.shutdown(Shutdown::Both);
}

fn pass_requests(
    mut store: TcpStream,
    mut server: TcpStream,
    plan: &Mutex<Plan>,
    is_muted: &AtomicBool,
) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = store.read(&mut buffer) {
        let request = &buffer[..count];
        let holds = |sign: &[u8]| request.windows(sign.len()).any(|it| it == sign);
        let how = plan.lock().next.take_if(|_| holds(SIGN) || holds(SIGN_AS_DIGITS));
        is_muted.fetch_or(how.is_some(), SeqCst);
        let passed = match how {
            Some(Break::Before) => 0,
            Some(Break::During) => count - 4,
            Some(Break::Withhold) => {
                plan.lock().withheld = Some((server, request.to_vec()));
                return drop(store.shutdown(Shutdown::Both));
            }
            _ => count,
        };
        _ = server.write_all(&request[..passed]);
        if how.is_some_and(|it| it != Break::Silence) {
            break;
        }
    }
    // The server answers what it has, and then hangs up.
    _ = server.shutdown(Shutdown::Write);
}
