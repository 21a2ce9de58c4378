//! The precision of the inputs of matrix products on a GPU.

use std::cell::Cell;

use serde::{Deserialize, Serialize};

thread_local! {
    static CURRENT: Cell<Precision> = const { Cell::new(Precision::F32) };
}

/// The format to which a GPU may round the inputs of a matrix product, in order to use its tensor cores. Sums, weights
/// and all other operations stay in `f32`. The CPU, and a GPU without tensor cores for the format, compute in `f32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// No rounding: 23 mantissa bits.
    #[default]
    F32,
    /// TensorFloat-32: 10 mantissa bits.
    Tf32,
    /// Brain floating point: 7 mantissa bits.
    Bf16,
}

impl Precision {
    /// Every precision, highest first.
    pub const ALL: [Self; 3] = [Self::F32, Self::Tf32, Self::Bf16];

    /// Calls `compute` with this precision for the products that the current thread launches, as PyTorch's `autocast`
    /// does. A backward pass uses the precision of its forward pass, wherever it runs.
    pub fn scope<T>(self, compute: impl FnOnce() -> T) -> T {
        struct RestoreGuard(Precision);

        impl Drop for RestoreGuard {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }

        let _guard = RestoreGuard(CURRENT.replace(self));
        compute()
    }

    /// Returns the precision of the innermost [`scope`](Self::scope) on this thread, or `F32` outside any.
    pub fn get_current() -> Self {
        CURRENT.get()
    }
}

#[cfg(test)]
mod tests {
    use super::Precision;

    #[test]
    fn scope_restores_outer_precision_after_panic() {
        Precision::Tf32.scope(|| {
            let result =
                std::panic::catch_unwind(|| Precision::Bf16.scope(|| panic!("{:?}", Precision::get_current())));
            assert_eq!(result.unwrap_err().downcast_ref::<String>().unwrap(), "Bf16");
            assert_eq!(Precision::get_current(), Precision::Tf32);
        });
        assert_eq!(Precision::get_current(), Precision::F32);
    }
}
