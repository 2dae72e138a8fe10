//! Times the planning of best fit, for `benches/run plan`. Its argument is a file of u32 lengths.

use std::time::Instant;

use corpusmill::internal::{Layout, Piece, Strategy};

fn main() -> anyhow::Result<()> {
    let bytes = std::fs::read(std::env::args().nth(1).unwrap_or_default())?;
    let started = Instant::now();
    let mut end = 0;
    let piece = |length: &[u8; 4]| {
        let start = end;
        let length = u32::from_le_bytes(*length);
        end += u64::from(length);
        Piece { start, length, source: 0 }
    };
    let documents: Vec<_> = bytes.as_chunks().0.iter().map(piece).collect();
    let rows = Layout::new(&documents, 2048, Strategy::BestFit, 0).row_count();
    println!("{} {rows}", started.elapsed().as_secs_f64());
    Ok(())
}
