//! The SIMD functions that the interaction kernels use. They are inlined, for the reason that
//! [`pairlink_nn::fused::simd`] gives.

pub(super) use pairlink_nn::fused::simd::{add_scaled, exp, sum, tanh};
use pulp::Simd;

/// Replaces `scores` with their softmax. Their length must be a multiple of the lane count.
#[inline(always)]
pub(crate) fn softmax<S: Simd>(simd: S, scores: &mut [f32]) {
    let scores: &mut [S::f32s] = bytemuck::cast_slice_mut(scores);
    let mut maximum = simd.splat_f32s(f32::NEG_INFINITY);
    for &score in &*scores {
        maximum = simd.max_f32s(maximum, score);
    }
    let maximum = simd.splat_f32s(simd.reduce_max_f32s(maximum));
    let mut total = simd.splat_f32s(0.0);
    for score in &mut *scores {
        *score = exp(simd, simd.sub_f32s(*score, maximum));
        total = simd.add_f32s(total, *score);
    }
    let reciprocal = simd.splat_f32s(1.0 / simd.reduce_sum_f32s(total));
    for score in scores {
        *score = simd.mul_f32s(*score, reciprocal);
    }
}

/// Computes `target = scale × source`, with zeros beyond the end of `source`.
#[inline(always)]
pub(crate) fn load_scaled<S: Simd>(simd: S, target: &mut [S::f32s], scale: f32, source: &[f32]) {
    let (vectors, tail) = S::as_simd_f32s(source);
    let scale = simd.splat_f32s(scale);
    let (filled, padding) = target.split_at_mut(vectors.len());
    for (target, &source) in filled.iter_mut().zip(vectors) {
        *target = simd.mul_f32s(scale, source);
    }
    if let Some((partial, padding)) = padding.split_first_mut() {
        *partial = simd.mul_f32s(scale, simd.partial_load_f32s(tail));
        padding.fill(simd.splat_f32s(0.0));
    }
}

/// Returns the horizontal sum of each of `vectors`.
#[inline(always)]
pub(crate) fn reduce_vectors<S: Simd, const R: usize>(simd: S, vectors: [[S::f32s; 4]; R]) -> [[f32; 4]; R] {
    #[cfg(target_arch = "x86_64")]
    {
        // The types are known at compile time, so these checks are optimised away.
        let any: &dyn std::any::Any = &simd;
        if let (Some(&simd), 4) = (any.downcast_ref::<pulp::x86::V4>(), R) {
            let sums = x86::reduce_16_vectors(simd, bytemuck::pod_read_unaligned(bytemuck::bytes_of(&vectors)));
            return bytemuck::pod_read_unaligned(bytemuck::bytes_of(&sums));
        }
        if let (Some(&simd), 2) = (any.downcast_ref::<pulp::x86::V3>(), R) {
            let sums = x86::reduce_8_vectors(simd, bytemuck::pod_read_unaligned(bytemuck::bytes_of(&vectors)));
            return bytemuck::pod_read_unaligned(bytemuck::bytes_of(&sums));
        }
    }
    let mut sums = [[0.0; 4]; R];
    for (sum, &vector) in sums.as_flattened_mut().iter_mut().zip(vectors.as_flattened()) {
        *sum = simd.reduce_sum_f32s(vector);
    }
    sums
}

/// Reducing many vectors together, by transposing them while adding, takes a third of the instructions of reducing each
/// alone.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256, __m512};

    use pulp::x86::{V3, V4};

    #[inline(always)]
    pub fn reduce_16_vectors(simd: V4, vectors: [[__m512; 4]; 4]) -> __m512 {
        let intrinsics = simd.avx512f;
        let mut quarters = [intrinsics._mm512_setzero_ps(); 4];
        for (quarter, [a, b, c, d]) in quarters.iter_mut().zip(vectors) {
            let ab = intrinsics._mm512_add_ps(intrinsics._mm512_unpacklo_ps(a, b), intrinsics._mm512_unpackhi_ps(a, b));
            let cd = intrinsics._mm512_add_ps(intrinsics._mm512_unpacklo_ps(c, d), intrinsics._mm512_unpackhi_ps(c, d));
            *quarter = intrinsics._mm512_add_ps(
                intrinsics._mm512_shuffle_ps::<0x44>(ab, cd),
                intrinsics._mm512_shuffle_ps::<0xEE>(ab, cd),
            );
        }
        let [a, b, c, d] = quarters;
        add_quarters(simd, add_quarters(simd, a, b), add_quarters(simd, c, d))
    }

    /// Returns `[a₀ + a₁, a₂ + a₃, b₀ + b₁, b₂ + b₃]`, in units of four lanes.
    #[inline(always)]
    fn add_quarters(simd: V4, a: __m512, b: __m512) -> __m512 {
        let intrinsics = simd.avx512f;
        intrinsics
            ._mm512_add_ps(intrinsics._mm512_shuffle_f32x4::<0x88>(a, b), intrinsics._mm512_shuffle_f32x4::<0xDD>(a, b))
    }

    #[inline(always)]
    pub fn reduce_8_vectors(simd: V3, vectors: [[__m256; 4]; 2]) -> __m256 {
        let intrinsics = simd.avx;
        let mut halves = [intrinsics._mm256_setzero_ps(); 2];
        for (half, [a, b, c, d]) in halves.iter_mut().zip(vectors) {
            *half = intrinsics._mm256_hadd_ps(intrinsics._mm256_hadd_ps(a, b), intrinsics._mm256_hadd_ps(c, d));
        }
        let [a, b] = halves;
        intrinsics._mm256_add_ps(
            intrinsics._mm256_permute2f128_ps::<0x20>(a, b),
            intrinsics._mm256_permute2f128_ps::<0x31>(a, b),
        )
    }
}
