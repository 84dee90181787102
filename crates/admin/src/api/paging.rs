//! Searches, sorts and pages any list.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::error::{ApiError, ApiResult};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 1000;

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// Only the items that have this in one of their texts, in either case.
    search: Option<String>,
    /// The name of a field. By default the first.
    sort: Option<String>,
    #[param(inline)]
    order: Option<Order>,
    offset: Option<usize>,
    #[param(default = 50, maximum = 1000)]
    limit: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Order {
    Asc,
    Desc,
}

#[derive(Debug, Serialize, ToSchema)]
pub(super) struct Page<T> {
    pub items: Vec<T>,
    /// Of all pages.
    pub total: usize,
    pub offset: usize,
}

/// What a row is searched and sorted by. Absent ones come last, in either order.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cell<'a> {
    Number(u64),
    Text(&'a str),
    Absent,
}

impl<'a> From<Option<&'a str>> for Cell<'a> {
    fn from(text: Option<&'a str>) -> Self {
        text.map_or(Self::Absent, Self::Text)
    }
}

impl From<Option<u64>> for Cell<'_> {
    fn from(number: Option<u64>) -> Self {
        number.map_or(Self::Absent, Self::Number)
    }
}

pub(super) type Column<T> = (&'static str, fn(&T) -> Cell<'_>);

pub(super) fn check_limit(limit: Option<usize>) -> ApiResult<usize> {
    let problem = || format!("`limit` is at most {MAX_LIMIT}; use `offset` for the rest");
    let limit = Some(limit.unwrap_or(DEFAULT_LIMIT)).filter(|it| *it <= MAX_LIMIT);
    limit.ok_or_else(|| ApiError::bad_request(problem()))
}

impl Paging {
    /// The first of the `columns` is the usual order. Rows that are equal keep theirs.
    pub fn apply<T>(
        &self,
        rows: impl IntoIterator<Item = T>,
        columns: &[Column<T>],
    ) -> ApiResult<Page<T>> {
        let (offset, limit) = (self.offset.unwrap_or(0), check_limit(self.limit)?);
        let (chosen, usual) = (self.column(columns)?, columns[0].1);
        let wanted = self.search.as_deref().unwrap_or_default().to_lowercase();
        let matches = |row: &T| {
            let has = |cell| matches!(cell, Cell::Text(text) if contains(text, &wanted));
            wanted.is_empty() || columns.iter().any(|(_, cell)| has(cell(row)))
        };
        let compare = |(one_at, one): &(usize, T), (other_at, other): &(usize, T)| {
            let by_cell = match (chosen(one), chosen(other)) {
                (one, other) if one == Cell::Absent || other == Cell::Absent => one.cmp(&other),
                (one, other) if self.order == Some(Order::Desc) => other.cmp(&one),
                (one, other) => one.cmp(&other),
            };
            by_cell.then_with(|| usual(one).cmp(&usual(other))).then(one_at.cmp(other_at))
        };
        // Only what could still be on the page is kept, so a long list takes little memory.
        let (mut best, mut total, end) = (Vec::new(), 0, offset.saturating_add(limit));
        for row in rows.into_iter().filter(matches) {
            best.push((total, row));
            total += 1;
            if best.len() > end.saturating_mul(2).max(MAX_LIMIT) {
                best.select_nth_unstable_by(end, compare);
                best.truncate(end);
            }
        }
        best.sort_unstable_by(compare);
        let items = best.into_iter().skip(offset).take(limit).map(|(_, row)| row).collect();
        Ok(Page { items, total, offset })
    }

    fn column<T>(&self, columns: &[Column<T>]) -> ApiResult<fn(&T) -> Cell<'_>> {
        let found = columns.iter().find(|it| self.sort.as_ref().is_none_or(|name| name == it.0));
        found.map(|it| it.1).ok_or_else(|| {
            let names = Vec::from_iter(columns.iter().map(|it| it.0)).join(", ");
            ApiError::bad_request(format!("`sort` names no field of this list; use one of {names}"))
        })
    }
}

/// `wanted` is in lower case, and not empty.
fn contains(text: &str, wanted: &str) -> bool {
    match text.is_ascii() {
        true => text
            .as_bytes()
            .windows(wanted.len())
            .any(|it| it.eq_ignore_ascii_case(wanted.as_bytes())),
        false => text.to_lowercase().contains(wanted),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Row = (&'static str, Option<u64>);
    const COLUMNS: &[Column<Row>] = &[("name", |it| Cell::Text(it.0)), ("age", |it| it.1.into())];

    fn page(query: &str) -> Result<(String, usize), String> {
        let rows = vec![("d", Some(1)), ("Äb", None), ("B", Some(2)), ("a", Some(1))];
        let paging =
            axum::extract::Query::<Paging>::try_from_uri(&format!("/?{query}").parse().unwrap());
        let page = paging.unwrap().apply(rows, COLUMNS).map_err(|it| it.message)?;
        Ok((Vec::from_iter(page.items.iter().map(|it| it.0)).join(" "), page.total))
    }

    #[test]
    fn a_list_is_searched_sorted_and_paged() {
        for (query, names, total) in [
            ("", "B a d Äb", 4),
            ("sort=age", "a d B Äb", 4),
            ("sort=age&order=desc", "B a d Äb", 4),
            ("sort=age&offset=1&limit=2", "d B", 4),
            ("search=b", "B Äb", 2),
            ("search=%C3%A4", "Äb", 1),
            ("limit=0", "", 4),
            ("offset=18446744073709551615", "", 4),
        ] {
            assert_eq!(page(query), Ok((names.to_owned(), total)), "{query}");
        }
        assert!(page("sort=size").unwrap_err().ends_with("use one of name, age"));
        assert!(page("limit=1001").unwrap_err().contains("at most 1000"));
    }

    #[test]
    fn a_page_of_a_long_list_is_that_of_the_sorted_whole() {
        let rows = (0..5000).map(|it| ("", Some(it * 7919 % 5000)));
        let paging = Paging {
            sort: Some("age".into()),
            offset: Some(700),
            limit: Some(3),
            ..Paging::default()
        };
        let page = paging.apply(rows, COLUMNS).unwrap();
        assert_eq!(
            (page.items, page.total),
            ([700, 701, 702].map(|it| ("", Some(it))).into(), 5000)
        );
    }
}
