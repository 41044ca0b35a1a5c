//! The few least of very many, without holding them all.

/// The `count` items with the least keys, least first. Of equals, the earlier comes first.
pub fn least<T>(items: impl Iterator<Item = T>, count: usize, key: impl Fn(&T) -> f64) -> Vec<T> {
    let mut kept: Vec<T> = Vec::new();
    for item in items {
        let own = key(&item);
        if kept.len() < count || kept.last().is_some_and(|last| own < key(last)) {
            kept.insert(kept.partition_point(|other| key(other) <= own), item);
            kept.truncate(count);
        }
    }
    kept
}
