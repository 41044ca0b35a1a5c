//! Finds the few items of a list that something depends on, by taking parts away.

/// A long list is first tried less each of this many parts.
pub const PARTS: usize = 8;

/// `test` gets what is kept so far and some shorter lists, and says of each what it loses, or
/// `None` if that is too much. In the end no single item can go, or only one is left.
pub fn reduce<T: Clone, E>(
    mut kept: Vec<T>,
    mut test: impl FnMut(&[T], &[Vec<T>]) -> Result<Vec<Option<f64>>, E>,
) -> Result<Vec<T>, E> {
    let mut parts = PARTS;
    while kept.len() > 1 {
        let size = kept.len().div_ceil(parts);
        let without = |gone: &[usize]| -> Vec<T> {
            let chunks = kept
                .chunks(size)
                .enumerate()
                .filter(|(at, _)| !gone.contains(at));
            chunks.flat_map(|(_, chunk)| chunk).cloned().collect()
        };
        let shorter = Vec::from_iter((0..kept.len().div_ceil(size)).map(|at| without(&[at])));
        let losses = test(&kept, &shorter)?.into_iter().enumerate();
        let mut spare = Vec::from_iter(losses.filter_map(|(at, loss)| Some((at, loss?))));
        spare.sort_by(|a, b| a.1.total_cmp(&b.1));
        let spare = Vec::from_iter(spare.into_iter().map(|(at, _)| at));
        if spare.is_empty() && size == 1 {
            break;
        } else if spare.is_empty() {
            parts *= 2;
            continue;
        }
        // Parts that can each go may stand in for one another, so together they are tested again.
        let counts = [spare.len(), spare.len() / 2]
            .into_iter()
            .filter(|count| *count > 1);
        let bolder = Vec::from_iter(counts.map(|count| without(&spare[..count])));
        let losses = if bolder.is_empty() {
            Vec::new()
        } else {
            test(&kept, &bolder)?
        };
        let holding = bolder
            .into_iter()
            .zip(losses)
            .find(|(_, loss)| loss.is_some());
        kept = holding.map_or_else(|| without(&spare[..1]), |(list, _)| list);
        parts = PARTS;
    }
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaves_what_is_needed_and_one_of_two_that_stand_in_for_each_other() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let mut items = Vec::from_iter(0..rng.usize(6..200));
            rng.shuffle(&mut items);
            let needed = rng.usize(..4);
            let holds = |list: &Vec<usize>| {
                (0..needed).all(|item| list.contains(&item))
                    && (list.contains(&4) || list.contains(&5))
            };
            let mut tests = 0;
            let left = reduce(items, |_, lists| {
                tests += lists.len();
                Ok::<_, ()>(
                    lists
                        .iter()
                        .map(|list| holds(list).then_some(0.0))
                        .collect(),
                )
            });
            let left = left.unwrap();
            assert!(holds(&left) && left.len() == needed + 1, "{left:?}");
            assert!(tests < 130, "{tests}");
        }
    }
}
