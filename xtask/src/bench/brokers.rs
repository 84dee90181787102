//! The brokers that can be measured.

pub struct Broker {
    pub name: &'static str,
    pub title: &'static str,
    pub product: Product,
    /// The client library, by the load generator's name for it.
    pub client: &'static str,
    pub runs_by_default: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Product {
    FerryMq,
    Classic,
    Artemis(Journal),
}

/// Artemis's `journal-type` and `journal-buffer-timeout`.
#[derive(Clone, Copy, PartialEq)]
pub struct Journal {
    pub kind: &'static str,
    /// `None` is calibrated against the disk, as `artemis create` does.
    pub buffer_timeout_nanos: Option<u64>,
}

pub const BROKERS: &[Broker] = &[
    Broker {
        name: "ferrymq",
        title: "FerryMQ",
        product: Product::FerryMq,
        client: "classic",
        runs_by_default: true,
    },
    Broker {
        name: "classic",
        title: "Classic",
        product: Product::Classic,
        client: "classic",
        runs_by_default: true,
    },
    Broker { runs_by_default: true, ..artemis("artemis", "Artemis", "ASYNCIO", None) },
    // Which journal is best depends on the disk; these show whether the choice above holds.
    artemis("artemis-unbuffered", "Artemis (unbuffered)", "ASYNCIO", Some(0)),
    artemis("artemis-uncalibrated", "Artemis (uncalibrated)", "ASYNCIO", Some(500_000)),
    artemis("artemis-nio", "Artemis (NIO)", "NIO", None),
    artemis("artemis-nio-unbuffered", "Artemis (NIO, unbuffered)", "NIO", Some(0)),
];

const fn artemis(
    name: &'static str,
    title: &'static str,
    kind: &'static str,
    buffer_timeout_nanos: Option<u64>,
) -> Broker {
    let product = Product::Artemis(Journal { kind, buffer_timeout_nanos });
    Broker { name, title, product, client: "artemis", runs_by_default: false }
}

impl Broker {
    pub fn is_peer(&self) -> bool {
        self.product != Product::FerryMq
    }
}
