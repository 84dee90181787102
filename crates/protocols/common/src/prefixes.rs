//! Artemis's `anycastPrefix` and `multicastPrefix`, by which a name says how it is routed.

use std::cmp::Reverse;

use ferrymq_message::RoutingType;
use ferrymq_uri::Options;

/// The longest first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Prefixes(Vec<(String, RoutingType)>);

impl Prefixes {
    /// Takes the two options of a listener's URI.
    pub fn read(options: &mut Options) -> Self {
        let mut known: Vec<(String, RoutingType)> = Vec::new();
        let kinds =
            [("anycastPrefix", RoutingType::Anycast), ("multicastPrefix", RoutingType::Multicast)];
        for (name, routing) in kinds {
            let listed = options.take(name, |it| {
                let read = |prefix: &str| match prefix.trim() {
                    "" => {
                        Err(it.invalid("has an empty prefix; list some, as in queue/,jms.queue."))
                    }
                    prefix if known.iter().any(|(known, _)| known == prefix) => {
                        Err(it.invalid("repeats a prefix of anycastPrefix; give each its own"))
                    }
                    prefix => Ok((prefix.to_owned(), routing)),
                };
                it.text.split(',').map(read).collect::<Result<Vec<_>, _>>()
            });
            known.extend(listed.into_iter().flatten());
        }
        known.sort_by_key(|(prefix, _)| Reverse(prefix.len()));
        Self(known)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The longest that stands for this routing type.
    pub fn of(&self, routing: RoutingType) -> Option<&str> {
        self.0.iter().find(|(_, own)| *own == routing).map(|(prefix, _)| prefix.as_str())
    }

    /// What the prefix of `name` stands for, and the rest of the name.
    pub fn strip<'a>(&self, name: &'a str) -> Option<(RoutingType, &'a str)> {
        self.0.iter().find_map(|(prefix, routing)| Some((*routing, name.strip_prefix(prefix)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_prefix_counts() {
        let mut options = Options::parse("anycastPrefix=q/,jms.queue.;multicastPrefix=q/t/");
        let prefixes = Prefixes::read(&mut options);
        assert_eq!(prefixes.strip("q/t/a"), Some((RoutingType::Multicast, "a")));
        assert_eq!(prefixes.strip("jms.queue.a"), Some((RoutingType::Anycast, "a")));
        assert_eq!(prefixes.strip("a"), None);
    }
}
