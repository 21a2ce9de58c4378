//! The interactions on the CPU, in SIMD, one pair of contexts at a time.

mod batch;
mod matmul;
mod node_attention;
mod operation;
mod padded_matrix;
mod pair_attention;
mod simd;
mod top_k;

pub(super) use batch::CpuBatch;
pub(super) use operation::DifferentiablePairOperation;
pub(super) use pair_attention::PairAttention;
pub(super) use top_k::TopKSelection;
