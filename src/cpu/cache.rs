//! Works with the CPU's caches: alignment to their lines, fetching ahead, and writing past them.

/// The length of a cache line, and of the widest vector.
pub(crate) const LINE_BYTES: usize = 64;

/// About the size of one core's second cache.
#[cfg(target_arch = "x86_64")]
const MAX_CACHED_BYTES: usize = 1 << 20;

/// Scratch space that starts at a cache line, since a vector that lies across two takes twice as long to load or store.
/// It keeps its content for as long as `len` stays the same. The buffer never shrinks, since growing it fills it again.
#[inline]
pub(crate) fn aligned<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    let spare = LINE_BYTES / size_of::<T>();
    if buffer.len() < len + spare {
        buffer.resize(len + spare, T::default());
    }
    let start = buffer.as_ptr().align_offset(LINE_BYTES).min(spare);
    &mut buffer[start..][..len]
}

#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch neither faults nor changes anything, whatever the address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Writes scattered lines of a buffer. If that is too large for the cache, an ordinary store would first read each line.
#[cfg(target_arch = "x86_64")]
pub(crate) struct LineWriter<'a>(&'a mut [u8]);

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
impl<'a> LineWriter<'a> {
    pub(crate) fn new(buffer: &'a mut [u8]) -> Self {
        Self(buffer)
    }

    #[inline(always)]
    pub(crate) fn write(&mut self, _: pulp::x86::V3, offset: usize, line: [std::arch::x86_64::__m256i; 2]) {
        let (stays_in_cache, place) = (self.0.len() <= MAX_CACHED_BYTES, &mut self.0[offset..][..LINE_BYTES]);
        if stays_in_cache || !place.as_ptr().addr().is_multiple_of(LINE_BYTES) {
            return place.copy_from_slice(bytemuck::bytes_of(&line));
        }
        for (place, half) in place.as_chunks_mut::<32>().0.iter_mut().zip(line) {
            // SAFETY: a `V3` proves that the CPU has AVX, and the place is aligned and ours. Nothing reads it before the
            // fence in `drop`, since the buffer is borrowed until then.
            unsafe { std::arch::x86_64::_mm256_stream_si256(place.as_mut_ptr().cast(), half) };
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
impl Drop for LineWriter<'_> {
    fn drop(&mut self) {
        // SAFETY: every x86-64 has SSE.
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scratch_space_is_aligned_and_keeps_its_content() {
        let mut buffer = Vec::<f32>::new();
        for len in [0, 5, 3000, 7] {
            aligned(&mut buffer, len).fill(len as f32);
            let again = aligned(&mut buffer, len);
            assert_eq!((again.as_ptr().addr() % LINE_BYTES, &*again), (0, &vec![len as f32; len][..]));
        }
    }
}
