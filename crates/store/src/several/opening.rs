//! Finds the journals, makes sure that they belong together, and makes and removes parts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::Shared;
use super::layout::{Layout, MAIN, PART_PREFIX, Part, PartId, Site, names_in};
use super::rounds::sync;
use super::rows::{self, Identity, Intent, Listing, Rows, TABLE};
use crate::codec::encode_record;
use crate::{Journal, JournalSettings, Record, Store, StoreError};

/// In the main journal's directory, it lets one start go on with the journals that there are.
const CONSENT_FILE: &str = "accept-loss";

pub(super) enum Found {
    One(Journal),
    Several { parts: BTreeMap<PartId, Arc<Part>>, epoch: u64, last_round: u64 },
}

pub(super) fn rows_of(journal: &Journal, directory: &Path) -> Result<Rows, StoreError> {
    Rows::read(journal.written_rows(TABLE)?, directory)
}

fn delete(site: &dyn Site, path: &Path) -> Result<(), StoreError> {
    site.remove(path).map_err(|cause| StoreError::io("remove", path.into(), cause))
}

fn write_synced(journal: &Journal, records: &[Record<'_>]) -> Result<(), StoreError> {
    journal.write(records, None).and_then(|()| sync([journal]))
}

pub(super) fn missing(directory: &Path, advice: &str) -> StoreError {
    let problem =
        format!("is missing, and may hold messages; mount its disk or put it back{advice}");
    StoreError::Parts { directory: directory.into(), problem }
}

struct Opener<'a> {
    layout: &'a Layout,
    site: &'a dyn Site,
    has_consent: bool,
    has_lost_some: bool,
}

/// Writes nothing until it has found them all in order.
pub(super) fn open(layout: &Layout, site: &dyn Site) -> Result<Found, StoreError> {
    let (main, directory) = (site.open(&layout.main)?, &layout.main.directory);
    let own = rows_of(&main, directory)?;
    let is_part = own.identity.is_some_and(|it| it.id != MAIN);
    if layout.filters.is_empty() && own.parts.is_empty() && !is_part {
        return Ok(Found::One(main));
    }
    let has_consent = names_in(site, directory)?.iter().any(|it| it == CONSENT_FILE);
    let mut opener = Opener { layout, site, has_consent, has_lost_some: false };
    if is_part {
        opener
            .object(directory, "is a part of another, and not a main one; put each in its place")?;
    }
    let epoch = own.identity.map_or(0, |it| it.epoch);
    let (mut opened, mut dropped) = (Vec::new(), Vec::new());
    for (id, listing) in &own.parts {
        match layout.find(site, *id, listing)? {
            Ok(part) if listing.is_live => opened.push(opener.open_part(part, epoch)?),
            Ok(part) => dropped.push((*id, Some(part.settings.directory))),
            Err(expected) => {
                if listing.is_live {
                    opener.overlook(missing(&expected, &opener.way_out()))?;
                }
                dropped.push((*id, None));
            }
        }
    }
    opener.check_for_strangers(&own)?;

    for (id, directory) in dropped {
        directory.map_or(Ok(()), |it| delete(site, &it))?;
        main.write(&[Listing::deletion(id)], None)?;
    }
    for (part, _) in opened.iter().filter(|(part, _)| part.listing != own.parts[&part.id]) {
        main.write(&[part.listing.row(part.id, true)], None)?;
    }
    let (listing, settings) = (Listing::default(), layout.main.clone());
    opened.push((
        Part { id: MAIN, listing, settings, filter: None, opened: OnceLock::from(main) },
        own,
    ));
    let last_round = opener.make_up_rounds(&opened)?;
    let highest = opened.iter().filter_map(|(_, rows)| rows.identity).map(|it| it.epoch).max();
    let parts = opened.into_iter().map(|(part, _)| (part.id, Arc::new(part))).collect();
    let epoch = if opener.has_lost_some { highest.unwrap_or(epoch) } else { epoch };
    let epoch = raise_epoch(&parts, epoch)?;
    if has_consent {
        delete(site, &directory.join(CONSENT_FILE))?;
    }
    Ok(Found::Several { parts, epoch, last_round })
}

impl Opener<'_> {
    fn way_out(&self) -> String {
        let file = self.layout.main.directory.join(CONSENT_FILE);
        format!(", or create the file {} to go on with what there is", file.display())
    }

    fn overlook(&mut self, loss: StoreError) -> Result<(), StoreError> {
        if !self.has_consent {
            return Err(loss);
        }
        let text = loss.to_string();
        tracing::warn!(
            "going on as {CONSENT_FILE} allows: {}",
            text.split(';').next().unwrap_or("")
        );
        self.has_lost_some = true;
        Ok(())
    }

    fn object(&mut self, directory: &Path, problem: &str) -> Result<(), StoreError> {
        let problem = format!("{problem}{}", self.way_out());
        self.overlook(StoreError::Parts { directory: directory.into(), problem })
    }

    fn open_part(&mut self, mut part: Part, epoch: u64) -> Result<(Part, Rows), StoreError> {
        let (journal, directory) = (self.site.open(&part.settings)?, &part.settings.directory);
        let rows = rows_of(&journal, directory)?;
        let Some(identity) = rows.identity.filter(|it| it.id == part.id) else {
            let problem = "is not the one that belongs there; put each in its place".to_owned();
            return Err(StoreError::Parts { directory: directory.clone(), problem });
        };
        if identity.epoch.abs_diff(epoch) != epoch % 2 {
            let age = if identity.epoch < epoch { "older" } else { "newer" };
            let problem = format!(
                "is {age} than the main one, so one of them is a copy; restore all from one backup"
            );
            self.object(directory, &problem)?;
        }
        part.opened = journal.into();
        Ok((part, rows))
    }

    /// A main journal whose disk is missing is a new one, and knows of no part.
    fn check_for_strangers(&self, main: &Rows) -> Result<(), StoreError> {
        let is_listed = |name: &String| main.parts.values().any(|it| it.name == *name);
        for parent in self.layout.directories() {
            let names = names_in(self.site, &parent)?;
            for name in names.iter().filter(|it| it.starts_with(PART_PREFIX) && !is_listed(it)) {
                if self.layout.main.delete_all_on_start {
                    self.discard(parent.join(name))?;
                    continue;
                }
                let problem = format!(
                    "is unknown to the main journal in {}; mount the right disk there, or move this \
                     one away if it is another broker's",
                    self.layout.main.directory.display()
                );
                return Err(StoreError::Parts { directory: parent.join(name), problem });
            }
        }
        Ok(())
    }

    /// Opening it takes its lock, so one that another broker is using is refused.
    fn discard(&self, directory: PathBuf) -> Result<(), StoreError> {
        let settings =
            JournalSettings { directory, archive_directory: None, ..self.layout.main.clone() };
        self.site.open(&settings)?.close()?;
        delete(self.site, &settings.directory)
    }

    /// Gives each journal the share that it has missed, and returns the number of the last round.
    fn make_up_rounds(&self, all: &[(Part, Rows)]) -> Result<u64, StoreError> {
        // A share cannot go on top of an older copy.
        let intents = all.iter().filter_map(|(_, rows)| rows.intent.as_ref());
        for Intent { round, shares } in intents.filter(|_| !self.has_lost_some) {
            for (id, records) in shares {
                let behind = all.iter().find(|(part, rows)| part.id == *id && rows.round < *round);
                if let Some((part, _)) = behind {
                    part.journal()
                        .write_encoded(&[records, &encode_record(&rows::round(*round))])?;
                }
            }
        }
        sync(all.iter().map(|(part, _)| part.journal()))?;
        for (part, _) in all.iter().filter(|(_, rows)| rows.intent.is_some()) {
            part.journal().write(&[Intent::deletion()], None)?;
        }
        Ok(all.iter().map(|(_, rows)| rows.round).max().unwrap_or(0))
    }
}

/// Returns the new one. A crash between its steps leaves each part one away from an odd epoch.
pub(super) fn raise_epoch(
    parts: &BTreeMap<PartId, Arc<Part>>,
    from: u64,
) -> Result<u64, StoreError> {
    let (main, epoch) = (parts[&MAIN].journal(), (from | 1) + 1);
    write_synced(main, &[Identity { id: MAIN, epoch: epoch - 1 }.row()])?;
    let others = || parts.values().filter(|it| it.id != MAIN);
    others().try_for_each(|it| it.journal().write(&[Identity { id: it.id, epoch }.row()], None))?;
    sync(others().map(|it| it.journal()))?;
    write_synced(main, &[Identity { id: MAIN, epoch }.row()]).map(|()| epoch)
}

/// It is listed first, so that a crash leaves no directory that nobody knows of.
pub(super) fn create(store: &Shared, part: &Part) -> Result<(), StoreError> {
    let (main, id) = (store.main.journal(), part.id);
    write_synced(main, &[part.listing.row(id, false)])?;
    let journal = store.site.open(&part.settings)?;
    journal.recover(store.watcher())?;
    write_synced(&journal, &[Identity { id, epoch: store.epoch.load(Relaxed) }.row()])?;
    part.opened.get_or_init(|| journal);
    write_synced(main, &[part.listing.row(id, true)])
}

pub(super) fn remove(store: &Shared, part: &Part) -> Result<(), StoreError> {
    let main = store.main.journal();
    write_synced(main, &[part.listing.row(part.id, false)])?;
    part.journal().close()?;
    delete(&*store.site, &part.settings.directory)?;
    main.write(&[Listing::deletion(part.id)], None)
}
