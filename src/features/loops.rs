//! A function's basic blocks, and the loops among them.

use std::ops::Range;

use super::instruction::{Flow, Instruction};

pub struct Graph {
    /// Runs of instructions. The last is empty: indirect jumps go through it.
    pub blocks: Vec<Range<usize>>,
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
}

pub struct Loop {
    pub blocks: Vec<usize>,
    pub is_innermost: bool,
}

impl Graph {
    /// `code` is in address order, and not empty.
    pub fn of(code: &[Instruction]) -> Self {
        // A target may be padding, which is not in `code`.
        let find = |target: u64| {
            let at = code.partition_point(|instruction| instruction.address < target);
            (target >= code[0].address && at < code.len()).then_some(at)
        };
        let mut starts = vec![0, code.len()];
        for (at, instruction) in code.iter().enumerate() {
            match instruction.flow {
                Flow::Jump(to) | Flow::Branch(to) => {
                    starts.extend(find(to).into_iter().chain([at + 1]))
                }
                Flow::IndirectJump | Flow::Stop => starts.push(at + 1),
                Flow::Next | Flow::Call => {}
            }
        }
        starts.sort_unstable();
        starts.dedup();

        let hub = starts.len() - 1;
        let mut graph = Graph {
            blocks: (0..=hub)
                .map(|at| starts[at]..starts[hub.min(at + 1)])
                .collect(),
            successors: vec![Vec::new(); hub + 1],
            predecessors: vec![Vec::new(); hub + 1],
        };
        let block_of = |target| starts.binary_search(&find(target)?).ok();
        for block in 0..hub {
            let next = Some(block + 1).filter(|next| *next < hub);
            let successors = match code[starts[block + 1] - 1].flow {
                Flow::Next | Flow::Call => [next, None],
                Flow::Jump(target) => [block_of(target), None],
                Flow::Branch(target) => [next, block_of(target)],
                Flow::IndirectJump => [Some(hub), None],
                Flow::Stop => [None, None],
            };
            successors
                .into_iter()
                .flatten()
                .for_each(|to| graph.link(block, to));
        }
        // A jump table is data. Its targets are taken to be the blocks that nothing else reaches.
        for block in 1..hub {
            if graph.predecessors[block].is_empty() {
                graph.link(hub, block);
            }
        }
        graph
    }

    fn link(&mut self, from: usize, to: usize) {
        self.successors[from].push(to);
        self.predecessors[to].push(from);
    }

    /// A loop is a block that a depth-first walk comes back to, with all that lies on the way.
    /// A jump to a lower address need not make one: compilers move rare paths to the end.
    pub fn loops(&self) -> Vec<Loop> {
        let spans = self.walk();
        let is_under = |block: usize, header: usize| spans[header].contains(&spans[block].start);
        let ways_in = |block: usize, header: usize| {
            let all = self.predecessors[block].iter().copied();
            all.filter(move |from| is_under(*from, header))
        };
        let is_header = Vec::from_iter((0..spans.len()).map(|at| ways_in(at, at).next().is_some()));
        let mut last_in = vec![usize::MAX; spans.len()];
        let headers = (0..spans.len()).filter(|block| is_header[*block]);
        let loops = headers.map(|header| {
            let (mut blocks, mut done) = (vec![header], 0);
            last_in[header] = header;
            while let Some(&block) = blocks.get(done) {
                let is_new =
                    |from: &usize| std::mem::replace(&mut last_in[*from], header) != header;
                blocks.extend(ways_in(block, header).filter(is_new));
                done += 1;
            }
            Loop {
                is_innermost: !blocks[1..].iter().any(|block| is_header[*block]),
                blocks,
            }
        });
        loops.collect()
    }

    /// For each block, the steps of a depth-first walk from reaching it until leaving it.
    fn walk(&self) -> Vec<Range<usize>> {
        let mut spans = vec![0..0; self.blocks.len()];
        let mut step = 0;
        // The bottom entry hands out every block as a root.
        let roots = Vec::from_iter(0..spans.len());
        let mut path = vec![(None, roots.iter())];
        while let Some((block, onward)) = path.last_mut() {
            step += 1;
            if let Some(&next) = onward.find(|next| spans[**next].start == 0) {
                spans[next].start = step;
                path.push((Some(next), self.successors[next].iter()));
            } else {
                block.iter().for_each(|block| spans[*block].end = step);
                path.pop();
            }
        }
        spans
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loops(flows: &[Flow]) -> Vec<(usize, bool)> {
        let code = flows
            .iter()
            .zip(0..)
            .map(|(flow, at)| Instruction::new(at, *flow));
        let loops = Graph::of(&Vec::from_iter(code)).loops();
        loops
            .iter()
            .map(|found| (found.blocks.len(), found.is_innermost))
            .collect()
    }

    #[test]
    fn loops_are_cycles_and_not_jumps_backwards() {
        use Flow::*;
        assert_eq!(
            loops(&[Next, Next, Branch(1), Branch(0), Stop]),
            [(3, false), (1, true)]
        );
        assert_eq!(loops(&[Branch(3), Next, Stop, Jump(1)]), []);
        assert_eq!(loops(&[IndirectJump, Jump(0), Jump(0), Stop]), [(4, true)]);
        assert_eq!(loops(&[Jump(99)]), []);
    }

    #[test]
    fn every_block_of_a_loop_leads_back_to_itself() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let code = Vec::from_iter((0..12).map(|at| {
                let to = random.u64(..14);
                let flows = [
                    Flow::Next,
                    Flow::Jump(to),
                    Flow::Branch(to),
                    Flow::IndirectJump,
                    Flow::Stop,
                ];
                Instruction::new(at, flows[random.usize(..5)])
            }));
            let graph = Graph::of(&code);
            let on_a_cycle = |start: &usize| {
                let mut reached = graph.successors[*start].clone();
                for _ in 0..graph.blocks.len() {
                    reached.extend(
                        reached
                            .clone()
                            .iter()
                            .flat_map(|block| &graph.successors[*block]),
                    );
                    reached.sort_unstable();
                    reached.dedup();
                }
                reached.contains(start)
            };
            let in_loops = graph.loops().into_iter().flat_map(|found| found.blocks);
            let cyclic = (0..graph.blocks.len()).filter(on_a_cycle);
            assert_eq!(
                std::collections::BTreeSet::from_iter(in_loops),
                cyclic.collect()
            );
        }
    }
}
