//! Prints the sum, over some random codes, of the distance to the nearest other one.

fn main() {
    let next = |code: &u64| Some(code.wrapping_mul(6364136223846793005).wrapping_add(1));
    let codes: Vec<u64> = std::iter::successors(Some(1), next).take(6000).collect();
    let nearest = |(at, code): (usize, &u64)| {
        let distances = codes[..at].iter().map(|other| (code ^ other).count_ones());
        distances.min()
    };
    println!("{}", codes.iter().enumerate().filter_map(nearest).sum::<u32>());
}
