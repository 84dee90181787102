//! What a start reads. Its cost follows the queues and the open transactions, never the backlog.

use std::collections::BTreeSet;

use bytes::Bytes;
use ferrymq_store::{
    Prepared, Record, Recovered, RecoveredQueue, RecoveredTransaction, TableId, Term, decode_record,
};

use super::entries::{self, SHOWN, Summary};
use super::rows::{self, BINDINGS, PREPARED, SplitRows};
use super::{Contents, Item};
use crate::database::tables::{BACKLOGS, ENTRIES};
use crate::database::{Connection, Fault, Stamp};

impl Contents {
    pub fn load(connection: &mut Connection, stamp: Stamp) -> Result<(Self, Recovered), Fault> {
        let Stamp { highest_id, message_bytes, .. } = stamp;
        let [summaries, entries] = [&BACKLOGS, &ENTRIES].map(|it| connection.dialect.select(it));
        let staged =
            format!("{entries} WHERE transaction_id < 0; {entries} WHERE transaction_id > 0");
        let mut contents = Self {
            highest_id,
            highest_body_id: highest_id,
            message_bytes,
            summaries: connection
                .query(summaries)?
                .iter()
                .map(Summary::read)
                .collect::<Result<_, _>>()?,
            staged: connection
                .query(staged)?
                .iter()
                .map(entries::read)
                .collect::<Result<_, _>>()?,
            split_rows: SplitRows::load(connection)?,
            ..Self::default()
        };
        contents
            .deleted
            .extend(contents.summaries.iter().filter(|it| it.1.is_deleted).map(|it| *it.0));

        let (mut queues, mut prepared) = (Vec::new(), Vec::new());
        for record in
            [own_records(connection, BINDINGS)?, own_records(connection, PREPARED)?].concat()
        {
            match record {
                Record::Bound(binding) => {
                    let lanes = contents.lanes_of(binding.queue);
                    let backlogs = lanes.filter_map(|(lane, it)| it.backlog(lane.1)).collect();
                    queues.push(RecoveredQueue { binding, backlogs });
                }
                Record::Prepared(it) => prepared.push(contents.transaction(connection, it)?),
                _ => return Err(unreadable()),
            }
        }
        Ok((contents, Recovered { term: Term(stamp.term), highest_id, queues, prepared }))
    }

    /// For what no broker can finish: transactions that were open and not prepared.
    pub fn rollbacks(&self) -> Vec<Item> {
        let staging = BTreeSet::from_iter(self.staged.keys().map(|place| place.0));
        staging.difference(&self.prepared).map(|it| Item::Other(Record::RolledBack(*it))).collect()
    }

    fn transaction(
        &mut self,
        connection: &mut Connection,
        prepared: Prepared,
    ) -> Result<RecoveredTransaction, Fault> {
        let Prepared { transaction, name, consumed } = prepared;
        self.prepared.insert(transaction);
        let places = consumed
            .into_iter()
            .filter(|(queue, key)| !self.deleted.contains(&(*queue, key.priority())));
        let places = Vec::from_iter(places.map(|(queue, key)| (SHOWN, queue, key)));
        self.look_up_entries(connection, &places)?;
        let consumed =
            places.iter().filter_map(|it| Some((it.1, self.recent_entries.get(it)?.clone())));
        let staged = self.staged_in(transaction).map(|(place, entry)| (place.1, entry.clone()));
        Ok(RecoveredTransaction {
            transaction,
            name,
            staged: staged.collect(),
            consumed: consumed.collect(),
        })
    }
}

fn own_records(connection: &mut Connection, table: TableId) -> Result<Vec<Record<'static>>, Fault> {
    let rows = rows::scan(connection, table, &Bytes::new(), usize::MAX)?;
    rows.iter().map(|(_, value)| decode_record(value).ok_or_else(unreadable)).collect()
}

fn unreadable() -> Fault {
    Fault::damage("a queue or a prepared transaction that cannot be read")
}
