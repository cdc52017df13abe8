//! The vector instructions that this machine has, found at run time.

use std::sync::LazyLock;

#[cfg(target_arch = "x86_64")]
use bytemuck::cast;
use half::f16;
use half::slice::HalfFloatSliceExt;
use pulp::{Simd, WithSimd};

/// An instruction set. Holding a value proves that the CPU has it.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Cpu {
    /// Plain arrays, which the compiler vectorises for the build's baseline.
    Portable,
    /// AVX2, FMA and F16C.
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    /// The same, and AVX-512 F, BW, CD, DQ and VL.
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
}

impl Cpu {
    /// Each set of this architecture by name, slowest first. It is `None` if this machine lacks it.
    pub(crate) fn candidates() -> impl Iterator<Item = (&'static str, Option<Self>)> {
        #[cfg(target_arch = "x86_64")]
        let native = {
            let has_f16c = is_x86_feature_detected!("f16c");
            [
                ("AVX2", pulp::x86::V3::try_new().filter(|_| has_f16c).map(Self::Avx2)),
                ("AVX-512", pulp::x86::V4::try_new().filter(|_| has_f16c).map(Self::Avx512)),
            ]
        };
        #[cfg(target_arch = "aarch64")]
        let native = [("NEON", pulp::aarch64::Neon::try_new().map(Self::Neon))];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let native = [];
        std::iter::once(("portable", Some(Self::Portable))).chain(native)
    }

    /// Every set that this machine can run, slowest first.
    pub(crate) fn available() -> impl Iterator<Item = Self> {
        Self::candidates().filter_map(|(_, cpu)| cpu)
    }

    #[inline]
    pub(crate) fn best() -> Self {
        static BEST: LazyLock<Cpu> = LazyLock::new(|| Cpu::available().last().unwrap_or(Cpu::Portable));
        *BEST
    }

    /// Runs plain loops compiled for this set. To be vectorised, the closure must be `#[inline(always)]`, and must own
    /// the numbers that it uses: behind a reference they are loaded again after every store.
    #[inline(always)]
    pub(crate) fn run<Output>(self, work: impl FnOnce() -> Output) -> Output {
        self.dispatch(work)
    }

    /// Runs explicit vector code with this set.
    #[inline(always)]
    pub(crate) fn dispatch<Work: WithSimd>(self, work: Work) -> Work::Output {
        match self {
            Self::Portable => pulp::Scalar128b.vectorize(work),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(simd) => Simd::vectorize(simd, work),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(simd) => Simd::vectorize(simd, work),
            #[cfg(target_arch = "aarch64")]
            Self::Neon(simd) => Simd::vectorize(simd, work),
        }
    }

    /// Widens little-endian float16 values.
    #[allow(unsafe_code)]
    pub(crate) fn widen_halves(self, halves: &[[u8; 2]], wide: &mut [f32]) {
        match self {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `candidates` gives this only after it has detected both AVX2 and F16C.
            Self::Avx2(_) => unsafe { widen_halves_f16c(halves, wide) },
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(simd) => simd.vectorize(
                #[inline(always)]
                || widen_groups::<16>(halves, wide, |group| cast(simd.avx512f._mm512_cvtph_ps(cast(group)))),
            ),
            _ => match bytemuck::try_cast_slice::<_, f16>(halves) {
                Ok(aligned) if cfg!(target_endian = "little") => aligned.convert_to_f32_slice(wide),
                _ => widen_halves_one_by_one(halves, wide),
            },
        }
    }
}

/// Fetches the next block into cache a little at a time, while the CPU computes on this one. Its own prefetcher
/// stops at every page, and idles once a block has been decoded.
pub(crate) struct Lookahead([(*const u8, usize); 2]);

impl Lookahead {
    /// For two blocks of `len` elements, to be advanced once for every `step` of them. A step should cover a cache
    /// line at most, since a burst of prefetches stalls the CPU for longer than it saves.
    #[inline(always)]
    pub(crate) fn past(blocks: [&[u8]; 2], len: usize, step: usize) -> Self {
        let [first, second] = blocks;
        let start_and_stride = |bytes: &[u8]| (bytes.as_ptr_range().end, bytes.len() / len * step);
        Self([start_and_stride(first), start_and_stride(second)])
    }

    #[inline(always)]
    pub(crate) fn advance(&mut self) {
        for (address, stride) in &mut self.0 {
            prefetch(*address);
            *address = address.wrapping_add(*stride);
        }
    }
}

#[inline(always)]
#[allow(unsafe_code)]
fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch neither faults nor changes anything, whatever the address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

fn widen_halves_one_by_one(halves: &[[u8; 2]], wide: &mut [f32]) {
    for (half, wide) in halves.iter().zip(wide) {
        *wide = f16::from_le_bytes(*half).to_f32();
    }
}

/// The `half` crate also uses F16C, but through a call for every eight values.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,f16c")]
fn widen_halves_f16c(halves: &[[u8; 2]], wide: &mut [f32]) {
    widen_groups::<8>(halves, wide, |group| cast(std::arch::x86_64::_mm256_cvtph_ps(cast(group))));
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn widen_groups<const GROUP: usize>(
    halves: &[[u8; 2]],
    wide: &mut [f32],
    widen: impl Fn([[u8; 2]; GROUP]) -> [f32; GROUP],
) {
    let ((half_groups, half_rest), (wide_groups, wide_rest)) = (halves.as_chunks(), wide.as_chunks_mut());
    for (halves, wide) in half_groups.iter().zip(wide_groups) {
        *wide = widen(*halves);
    }
    widen_halves_one_by_one(half_rest, wide_rest);
}
