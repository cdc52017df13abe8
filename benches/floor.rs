//! The least time that any checker needs: maps the named files side by side and touches every byte, on all cores.

use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use memmap2::{Mmap, MmapOptions};

const WINDOW: u64 = 2 << 20;

#[allow(unsafe_code)]
fn window_of((file, length): &(File, u64), start: u64) -> Option<Mmap> {
    let length = length.checked_sub(start).filter(|&rest| rest > 0)?.min(WINDOW);
    // SAFETY: the benchmark owns these files, and changes none while this runs.
    let map = unsafe { MmapOptions::new().offset(start).len(length as usize).map(file) }.unwrap();
    // The fastest known way to map the pages, which specchk uses too. `MAP_POPULATE` would give a slower floor.
    std::hint::black_box(map.iter().step_by(64 << 10).fold(0, |bits, byte| bits | byte));
    Some(map)
}

/// Two streams at once are faster than one after the other.
fn touch(first: &[u8], second: &[u8]) -> u8 {
    let common = first.len().min(second.len());
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            let both = first.iter().zip(second).fold(0, |bits, (first, second)| bits | (first ^ second));
            first[common..].iter().chain(&second[common..]).fold(both, |bits, byte| bits | byte)
        },
    )
}

fn main() {
    let open =
        |path: String| File::open(path).and_then(|file| file.metadata().map(|found| (file, found.len()))).unwrap();
    // `cargo bench` passes a flag.
    let files: Vec<(File, u64)> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).map(open).collect();
    let next = AtomicU64::new(0);
    let work = || {
        loop {
            let start = next.fetch_add(WINDOW, Relaxed);
            let windows: Vec<Mmap> = files.iter().filter_map(|file| window_of(file, start)).collect();
            if windows.is_empty() {
                return;
            }
            for pair in windows.chunks(2) {
                std::hint::black_box(touch(&pair[0], pair.get(1).map_or(&[], |second| second)));
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
        work();
    });
}
