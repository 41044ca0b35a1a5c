//! Output of any length, in bounded memory: its start, its end, and a hash of the rest.

use std::io::{self, Write};

use xxhash_rust::xxh3::xxh3_64_with_seed;

const HEAD_BYTES: usize = 16 << 20;
const BLOCK_BYTES: usize = 2 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Capture {
    /// All of the output up to 20 MiB; beyond that, the first 16 MiB and at least the last 2.
    pub bytes: Vec<u8>,
    /// The hash of what was dropped between them.
    pub dropped: Option<u64>,
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.extend_from_slice(bytes);
        // Whole blocks, so that the hash does not depend on how the output was split into reads.
        while self.bytes.len() >= HEAD_BYTES + 2 * BLOCK_BYTES {
            let block = HEAD_BYTES..HEAD_BYTES + BLOCK_BYTES;
            self.dropped = Some(xxh3_64_with_seed(
                &self.bytes[block.clone()],
                self.dropped.unwrap_or(0),
            ));
            self.bytes.drain(block);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
