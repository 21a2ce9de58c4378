//! A vector of four floats, for accumulating four sums in one pass.

use std::ops::{Add, Mul};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(16))]
pub struct Float4(pub [f32; 4]);

impl Float4 {
    pub const ONE: Self = Self([1.0; 4]);
}

impl Add for Float4 {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| self.0[lane] + other.0[lane]))
    }
}

impl Mul for Float4 {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| self.0[lane] * other.0[lane]))
    }
}
