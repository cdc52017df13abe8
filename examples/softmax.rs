//! A tiled softmax for `examples/softmax.yaml`. With `--bug` it forgets the last, partial tile of a long row.

use std::error::Error;
use std::{env, fs};

const TILE: usize = 64;

fn softmax(row: &[f32], out: &mut [f32], has_bug: bool) {
    let peak = row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let total: f32 = row.iter().map(|value| (value - peak).exp()).sum();
    let tiles = if has_bug { (row.len() / TILE).max(1) } else { row.len().div_ceil(TILE) };
    for (tile, out) in row.chunks(TILE).zip(out.chunks_mut(TILE)).take(tiles) {
        for (value, out) in tile.iter().zip(out) {
            *out = (value - peak).exp() / total;
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = env::var("SPECCHK_DIR").map_err(|_| "start this program with `specchk run`")?;
    let columns: usize = env::var("SPECCHK_SHAPE_x")?.rsplit(',').next().ok_or("x has no axis")?.parse()?;
    let bytes = fs::read(format!("{folder}/inputs/x.bin"))?;
    let x: Vec<f32> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();

    let (mut y, has_bug) = (vec![0.0; x.len()], env::args().any(|argument| argument == "--bug"));
    for (row, out) in x.chunks(columns).zip(y.chunks_mut(columns)) {
        softmax(row, out, has_bug);
    }
    fs::write(format!("{folder}/outputs/y.bin"), y.into_iter().flat_map(f32::to_le_bytes).collect::<Vec<u8>>())?;
    Ok(())
}
