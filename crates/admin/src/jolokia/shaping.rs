//! Cuts a value down to what an inner path and the limits of a request ask for.

use serde_json::Value as Json;

use super::request::Options;

/// A `*` keeps its level, with whatever in it has the rest of the path.
pub(super) fn follow(value: Json, path: &[String]) -> Option<Json> {
    let Some((step, rest)) = path.split_first() else { return Some(value) };
    match (value, step.as_str()) {
        (Json::Object(all), "*") => {
            Some(all.into_iter().filter_map(|(key, it)| Some((key, follow(it, rest)?))).collect())
        }
        (Json::Array(all), "*") => {
            Some(all.into_iter().filter_map(|it| follow(it, rest)).collect())
        }
        (Json::Object(mut all), key) => follow(all.remove(key)?, rest),
        (Json::Array(all), index) => follow(all.into_iter().nth(index.parse().ok()?)?, rest),
        _ => None,
    }
}

/// The same part, but still under the keys that lead to it.
pub(super) fn prune(value: Json, path: &[String]) -> Option<Json> {
    let keys = path.split(|it| it == "*").next().unwrap_or_default();
    Some(keys.iter().rfold(follow(value, path)?, |part, key| serde_json::json!({ key: part })))
}

pub(super) fn limit(value: &mut Json, options: &Options) {
    let mut left = *options;
    cut(value, options.max_depth, &mut left);
}

fn cut(value: &mut Json, depth: usize, left: &mut Options) {
    let Some(fewer) = left.max_objects.checked_sub(1) else {
        return *value = "[Object limit exceeded]".into();
    };
    left.max_objects = fewer;
    match value {
        Json::Array(_) | Json::Object(_) if depth == 0 => *value = value.to_string().into(),
        Json::Array(all) => {
            all.truncate(left.max_collection_size);
            all.iter_mut().for_each(|it| cut(it, depth - 1, left));
        }
        Json::Object(all) => {
            if all.len() > left.max_collection_size {
                *all = std::mem::take(all).into_iter().take(left.max_collection_size).collect();
            }
            all.values_mut().for_each(|it| cut(it, depth - 1, left));
        }
        _ => {}
    }
}
