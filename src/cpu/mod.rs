//! The vector instructions that this machine has, found at run time.

mod cache;

use std::sync::LazyLock;

#[cfg(target_arch = "x86_64")]
use bytemuck::cast;
use half::f16;
use half::slice::HalfFloatSliceExt;
use pulp::{Simd, WithSimd};

#[cfg(target_arch = "x86_64")]
pub(crate) use cache::LineWriter;
pub(crate) use cache::{LINE_BYTES, aligned, prefetch};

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

    /// The same as [`Self::run`], for loops that widen float16 values.
    #[allow(unsafe_code)]
    #[inline(always)]
    pub(crate) fn with_halves<Work: WithHalves>(self, work: Work) -> Work::Output {
        match self {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `candidates` gives this only after it has detected both AVX2 and F16C.
            Self::Avx2(_) => unsafe { with_f16c(work) },
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(simd) => simd.vectorize(
                #[inline(always)]
                move || {
                    work.with(
                        #[inline(always)]
                        move |halves| cast(simd.avx512f._mm512_cvtph_ps(cast(halves))),
                    )
                },
            ),
            _ => work.with(|halves| {
                let mut wide = [0.0; NARROW_LANES];
                halves.map(f16::from_bits).convert_to_f32_slice(&mut wide);
                wide
            }),
        }
    }
}

/// How many narrow values are widened at a time.
pub(crate) const NARROW_LANES: usize = 16;

pub(crate) trait WithHalves {
    type Output;

    /// `widen` takes the bits of float16 values.
    fn with(self, widen: impl Fn([u16; NARROW_LANES]) -> [f32; NARROW_LANES]) -> Self::Output;
}

/// The `half` crate also uses F16C, but through a call for every eight values.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,f16c")]
fn with_f16c<Work: WithHalves>(work: Work) -> Work::Output {
    use std::arch::x86_64::{__m128i, _mm256_cvtph_ps};

    work.with(|halves| {
        let [first, second]: [__m128i; 2] = cast(halves);
        cast([_mm256_cvtph_ps(first), _mm256_cvtph_ps(second)])
    })
}
