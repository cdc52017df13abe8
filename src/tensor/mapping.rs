//! Memory-mapped windows of a file, which survive the file shrinking under them.
//!
//! Touching a mapped page that the file has lost raises SIGBUS. The handler here puts zeros in the window's place and
//! marks it, so the read goes on, and whoever holds the window learns afterwards that its content is invalid.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::fs::File;
use std::hint::black_box;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering, compiler_fence};

use memmap2::{Mmap, MmapOptions};

/// Linux maps this much of a file at each page fault.
const FAULT_AROUND_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
#[cfg_attr(not(unix), allow(dead_code))]
struct GuardedRange {
    start: usize,
    end: usize,
    lost_pages: bool,
}

thread_local! {
    /// The windows that this thread holds. A SIGBUS is delivered to the thread that caused it.
    static WINDOWS: [Cell<Option<GuardedRange>>; 8] = const { [const { Cell::new(None) }; 8] };
}

/// Lets this process survive a mapped file that shrinks. Only the binary calls it. Returns whether it worked.
pub(crate) fn install_sigbus_handler() -> bool {
    handler::install()
}

pub(super) struct Mapping<'a> {
    map: Mmap,
    slot: usize,
    /// Set on drop if the window lost its file.
    is_truncated: &'a AtomicBool,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl<'a> Mapping<'a> {
    /// `None` if the window cannot be mapped, in which case it can still be read.
    pub(super) fn new(file: &File, offset: u64, length: usize, is_truncated: &'a AtomicBool) -> Option<Self> {
        let slot = WINDOWS.with(|windows| windows.iter().position(|window| window.get().is_none()))?;
        // SAFETY: another process may change the file while it is mapped. Every bit pattern is a valid element, so
        // that can garble a result, as it would with `read`, and no more. Lost pages are the handler's job.
        let map = unsafe { MmapOptions::new().offset(offset).len(length).map(file) }.ok()?;
        let start = map.as_ptr() as usize;
        WINDOWS.with(|windows| windows[slot].set(Some(GuardedRange { start, end: start + length, lost_pages: false })));
        compiler_fence(Ordering::SeqCst);
        // A prefetch does nothing for a page that is not mapped yet. `MAP_POPULATE` would map them too, but it visits
        // each page under a lock that all threads share, and takes up to three times as long.
        black_box(map.iter().step_by(FAULT_AROUND_BYTES).fold(0, |bits, byte| bits | byte));
        Some(Self { map, slot, is_truncated, stays_on_its_thread: PhantomData })
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.map
    }
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        compiler_fence(Ordering::SeqCst);
        if WINDOWS.with(|windows| windows[self.slot].take()).is_some_and(|window| window.lost_pages) {
            self.is_truncated.store(true, Ordering::Relaxed);
        }
    }
}

#[cfg(unix)]
mod handler {
    use std::ffi::{c_int, c_void};
    use std::sync::OnceLock;

    use super::{GuardedRange, WINDOWS};

    struct Installed {
        displaced: libc::sigaction,
        page_size: usize,
    }

    static INSTALLED: OnceLock<Option<Installed>> = OnceLock::new();

    pub(super) fn install() -> bool {
        // SAFETY: all zeros is a valid `sigaction`, both pointers are to live values, and the handler has the
        // signature that SA_SIGINFO calls for.
        let install = || unsafe {
            let (mut action, mut displaced): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            action.sa_sigaction = on_bus_error as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            let page_size = usize::try_from(libc::sysconf(libc::_SC_PAGESIZE)).ok()?;
            (libc::sigaction(libc::SIGBUS, &action, &mut displaced) == 0).then_some(Installed { displaced, page_size })
        };
        INSTALLED.get_or_init(install).is_some()
    }

    extern "C" fn on_bus_error(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        let Some(Some(installed)) = INSTALLED.get() else { return };
        // SAFETY: the kernel passes a valid `siginfo_t` to an SA_SIGINFO handler.
        let address = unsafe { (*info).si_addr() } as usize;
        let replaced = WINDOWS.with(|windows| {
            windows.iter().any(|slot| {
                let Some(window) = slot.get().filter(|window| (window.start..window.end).contains(&address)) else {
                    return false;
                };
                slot.set(Some(GuardedRange { lost_pages: true, ..window }));
                let page = address - address % installed.page_size;
                let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_FIXED;
                // SAFETY: the range lies within a window that this thread owns and will unmap as a whole.
                let zeros =
                    unsafe { libc::mmap(page as *mut c_void, window.end - page, libc::PROT_READ, flags, -1, 0) };
                zeros != libc::MAP_FAILED
            })
        });
        if !replaced {
            // SAFETY: this restores a valid action. The signal is not ours, and on return it repeats and goes there.
            unsafe { libc::sigaction(libc::SIGBUS, &installed.displaced, std::ptr::null_mut()) };
        }
    }
}

#[cfg(not(unix))]
mod handler {
    /// With no handler nothing is mapped.
    pub(super) fn install() -> bool {
        false
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_window_whose_file_shrinks_is_marked() {
        assert!(install_sigbus_handler());
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&vec![1; 1 << 20]).unwrap();
        let is_truncated = AtomicBool::new(false);
        let window = Mapping::new(&file, 128, 500_000, &is_truncated).unwrap();
        file.set_len(4096).unwrap();
        assert_eq!(window.bytes().iter().map(|&byte| u64::from(byte)).sum::<u64>(), 4096 - 128);
        drop(window);
        assert!(is_truncated.into_inner());
    }
}
