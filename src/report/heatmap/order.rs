//! Puts like rows next to each other.

/// Orders the rows along a short path through them, by joining the closest two ends until one
/// chain is left. A tight group closes up before it joins anything else, so it stays together.
pub fn like_together(rows: &[Vec<f32>]) -> Vec<usize> {
    let distance = |a: usize, b: usize| {
        let squares = rows[a].iter().zip(&rows[b]).map(|(a, b)| (a - b) * (a - b));
        squares.sum::<f32>()
    };
    let count = rows.len();
    let pairs = (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
    let mut pairs: Vec<(f32, usize, usize)> = pairs.map(|(a, b)| (distance(a, b), a, b)).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));

    // Each chain is known by both of its ends; a row in the middle of one has no other end.
    let mut other_end: Vec<Option<usize>> = (0..count).map(Some).collect();
    let mut neighbours = vec![Vec::new(); count];
    for (_, a, b) in pairs {
        if let (Some(far_a), Some(far_b)) = (other_end[a], other_end[b])
            && far_a != b
        {
            (other_end[a], other_end[b]) = (None, None);
            (other_end[far_a], other_end[far_b]) = (Some(far_b), Some(far_a));
            neighbours[a].push(b);
            neighbours[b].push(a);
        }
    }
    // The end that gains more goes on top.
    let total = |row: &usize| rows[*row].iter().sum::<f32>();
    let ends = (0..count).rev().filter(|row| other_end[*row].is_some());
    let start = ends.max_by(|a, b| total(a).total_cmp(&total(b)));
    let mut previous = None;
    let step = |row: &usize| {
        let next = neighbours[*row]
            .iter()
            .find(|next| Some(**next) != previous);
        previous = Some(*row);
        next.copied()
    };
    std::iter::successors(start, step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_appears_once_and_groups_stay_together() {
        let mut random = fastrand::Rng::with_seed(2);
        for count in 0..40 {
            let groups: Vec<usize> = (0..count).map(|_| random.usize(0..4)).collect();
            let mut row = |group: &usize| -> Vec<f32> {
                let cell = |column| f32::from(column == *group) + random.f32() / 10.0;
                (0..4).map(cell).collect()
            };
            let order = like_together(&groups.iter().map(&mut row).collect::<Vec<_>>());
            let mut sorted = order.clone();
            sorted.sort_unstable();
            assert_eq!(sorted, Vec::from_iter(0..count));
            let mut runs: Vec<usize> = order.iter().map(|row| groups[*row]).collect();
            runs.dedup();
            assert_eq!(
                runs.len(),
                std::collections::HashSet::<_>::from_iter(&groups).len()
            );
        }
    }
}
