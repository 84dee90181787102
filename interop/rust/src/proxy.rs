//! A loopback proxy that swallows frames and cuts connections when a test says so.

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Towards {
    Broker,
    Client,
}

/// OpenWire's type codes.
#[derive(Debug, Clone, Copy)]
pub enum Frame {
    Transaction = 7,
    Acknowledgement = 22,
    Text = 28,
    Response = 30,
    Vote = 34,
}

#[derive(Default)]
struct State {
    /// A connection ends when this changes.
    cuts: usize,
    refuses: bool,
    refusals: usize,
    swallows: Option<Towards>,
    swallowed: Vec<u8>,
    /// After how many bytes each of the next connections is cut, last first.
    budgets: Vec<usize>,
}

pub struct Proxy {
    port: u16,
    state: Arc<watch::Sender<State>>,
    acceptor: JoinHandle<()>,
}

impl Proxy {
    pub async fn to(broker_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let state = Arc::new(watch::Sender::new(State::default()));
        Self { port, acceptor: tokio::spawn(accept(listener, broker_port, state.clone())), state }
    }

    pub fn url(&self) -> String {
        format!("tcp://127.0.0.1:{}", self.port)
    }

    /// Until the next cut.
    pub fn swallow(&self, towards: Towards) {
        self.state.send_modify(|it| (it.swallows, it.swallowed) = (Some(towards), Vec::new()));
    }

    pub async fn until_swallowed(&self, count: usize, frame: Frame) {
        let seen = |it: &State| it.swallowed.iter().filter(|code| **code == frame as u8).count();
        self.state.subscribe().wait_for(|it| seen(it) >= count).await.unwrap();
    }

    pub fn cut(&self) {
        self.state.send_modify(|it| (it.cuts, it.swallows) = (it.cuts + 1, None));
    }

    /// Cuts each of the next connections, in mid-frame, once that many bytes have gone one way.
    pub fn cut_after(&self, bytes: impl DoubleEndedIterator<Item = usize>) {
        self.state.send_modify(|it| it.budgets = bytes.rev().collect());
    }

    pub fn planned_cuts(&self) -> usize {
        self.state.borrow().budgets.len()
    }

    /// Closes each new connection at once.
    pub fn refuse(&self, refuses: bool) {
        self.state.send_modify(|it| it.refuses = refuses);
    }

    pub fn refusals(&self) -> usize {
        self.state.borrow().refusals
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.acceptor.abort();
        self.cut();
    }
}

async fn accept(listener: TcpListener, broker_port: u16, state: Arc<watch::Sender<State>>) {
    while let Ok((client, _)) = listener.accept().await {
        if state.borrow().refuses {
            state.send_modify(|it| it.refusals += 1);
        } else {
            tokio::spawn(serve(client, broker_port, state.clone()));
        }
    }
}

async fn serve(client: TcpStream, port: u16, state: Arc<watch::Sender<State>>) -> io::Result<()> {
    let (cuts, mut budget, mut changes) = (state.borrow().cuts, None, state.subscribe());
    state.send_modify(|it| budget = it.budgets.pop());
    let broker = TcpStream::connect(("127.0.0.1", port)).await?;
    client.set_nodelay(true).and(broker.set_nodelay(true))?;
    let ((from_client, to_client), (from_broker, to_broker)) =
        (client.into_split(), broker.into_split());
    let budget = budget.unwrap_or(usize::MAX);
    tokio::select! {
        biased;
        _ = changes.wait_for(|it| it.cuts != cuts) => Ok(()),
        end = forward(from_client, to_broker, Towards::Broker, budget, cuts, &state) => end,
        end = forward(from_broker, to_client, Towards::Client, budget, cuts, &state) => end,
    }
}

async fn forward(
    from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    towards: Towards,
    mut budget: usize,
    cuts: usize,
    state: &watch::Sender<State>,
) -> io::Result<()> {
    let mut from = BufReader::new(from);
    while budget > 0 {
        let length = from.read_u32().await?;
        let mut frame = length.to_be_bytes().to_vec();
        frame.resize(4 + length as usize, 0);
        from.read_exact(&mut frame[4..]).await?;
        let (swallows, is_cut) = {
            let state = state.borrow();
            (state.swallows == Some(towards), state.cuts != cuts)
        };
        if is_cut {
            break;
        } else if swallows {
            state.send_modify(|it| it.swallowed.push(frame[4]));
        } else {
            frame.truncate(budget);
            budget -= frame.len();
            to.write_all(&frame).await?;
        }
    }
    Ok(())
}
